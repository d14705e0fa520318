// Tables whose cells are already words.

import { html } from "./dom.js";
import { table } from "./tables.js";

const FIRST_ROWS = 8;

/** `name` may turn a row's first cell into a link. */
export function textTable({ title, headers, rows, empty }, name = (text) => text) {
  const cells = ([first, ...rest]) => [name(first), ...rest];
  return (
    (rows.length > 0 || empty !== "") &&
    html(
      "section",
      { class: "text-table", "aria-label": title, tabindex: 0 },
      html("h2", {}, title),
      rows.length ? table(headers, rows, cells, FIRST_ROWS) : html("p", { class: "soft" }, empty),
    )
  );
}
