// Tables that show their first rows, and more on request.

import { fill, html, link } from "./dom.js";
import { number } from "./words.js";

const STEP = 200;

/** A header that starts with `#` is over numbers. `cells(item)` gives one row. */
export function table(headers, items, cells, first = Infinity) {
  const kind = (column) => (headers[column].startsWith("#") ? "number" : null);
  const head = headers.map((header, at) =>
    html("th", { scope: "col", class: kind(at) }, header.replace("#", "")),
  );
  const row = (item) =>
    html(
      "tr",
      {},
      cells(item).map((cell, at) => html("td", { class: kind(at) }, cell)),
    );
  const body = html("tbody");
  const more = html("p", { class: "more" });
  const show = (count) => {
    const shown = body.children.length;
    body.append(...items.slice(shown, shown + count).map(row));
    const left = items.length - body.children.length;
    const label = left > STEP ? `Show ${STEP} more, of ${number(left)}` : `Show ${left} more`;
    fill(more, left > 0 && link(label, showMore));
  };
  const showMore = () => {
    const next = body.children.length;
    show(STEP);
    const first = body.children[next];
    const control = first.querySelector("button") ?? Object.assign(first, { tabIndex: -1 });
    control.focus();
  };
  show(items.length === first + 1 ? items.length : first);
  return html("div", {}, html("table", {}, html("thead", {}, html("tr", {}, head)), body), more);
}

/** Pairs of a label and its value. Those without a value are left out. */
export function facts(pairs) {
  const stated = pairs.filter(([, value]) => value);
  return html(
    "dl",
    { class: "facts" },
    stated.map(([label, value]) => [html("dt", {}, label), html("dd", {}, value)]),
  );
}
