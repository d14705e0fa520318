// An answer as a planner would forward it: its sentence, its figures, its tables and what it assumes.

import { html } from "./dom.js";
import { table } from "./tables.js";

const FIRST_ROWS = 30;

function bar({ since, until, mark, stressed }) {
  const percent = (share) => `${100 * share}%`;
  return html(
    "div",
    { class: stressed ? "track stressed" : "track", "aria-hidden": "true" },
    until > 0 && html("i", { style: { left: percent(since), width: percent(until - since) } }),
    mark !== null && html("b", { style: { left: percent(mark) } }),
  );
}

function section({ title, columns, rows, bars, scale }) {
  const cells = (at) => [
    ...rows[at].map((cell) => html("bdi", {}, cell)),
    ...(bars.length ? [bar(bars[at])] : []),
  ];
  return html(
    "section",
    {},
    html("h2", {}, title),
    html(
      "div",
      { class: bars.length ? "rows barred" : "rows", role: "group", "aria-label": title, tabindex: 0 },
      table(bars.length ? [...columns, scale] : columns, [...rows.keys()], cells, FIRST_ROWS),
    ),
  );
}

export function briefView({ headline, lead, figures, tables, assumptions }) {
  const figure = ([value, label]) => html("div", {}, html("dt", {}, label), html("dd", {}, value));
  return html(
    "article",
    { class: "brief" },
    html("h1", {}, headline),
    lead !== "" && html("p", {}, lead),
    figures.length > 0 && html("dl", {}, figures.map(figure)),
    tables.map(section),
    assumptions.length > 0 &&
      html(
        "section",
        {},
        html("h2", {}, "Assumed"),
        html(
          "ul",
          {},
          assumptions.map((sentence) => html("li", {}, sentence)),
        ),
      ),
  );
}
