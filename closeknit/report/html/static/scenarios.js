// Scenarios side by side with today. Each name opens that scenario below.

import { bar } from "./answer.js";
import { html, link } from "./dom.js";
import { number, tenths } from "./words.js";

export function sideBySide({ comparison, cases }, open) {
  const names = (at) =>
    html(
      "th",
      { scope: "row" },
      link(cases[at].name, () => open(at)),
    );
  const grid = (columns, charted) => {
    const head = columns.map((column) => html("th", { scope: "col", class: "number" }, column.label));
    const row = (at) => columns.map((column) => cell(column, at, column === charted));
    const rows = cases.map((_, at) => html("tr", { "data-case": at }, names(at), row(at)));
    const top = html("tr", {}, html("th", { scope: "col" }, "scenario"), head);
    return html("div", { class: "grid" }, html("table", {}, html("thead", {}, top), html("tbody", {}, rows)));
  };
  const shares = queueColumns(cases);
  return html(
    "section",
    { class: "scenarios", "aria-label": "Scenarios" },
    html(
      "div",
      { class: "headline" },
      html("h1", {}, comparison.headline),
      html("p", {}, "Each figure has its change from today beside it. Select a scenario to see its plan."),
      comparison.note !== "" && html("p", { class: "bad" }, comparison.note),
    ),
    grid(comparison.columns, comparison.columns[0]),
    shares.length > 0 &&
      html("details", {}, html("summary", {}, "GPUs that each queue holds, of its fair share"), grid(shares)),
  );
}

function queueColumns(cases) {
  const rows = cases.map((one) => new Map(one.queues.map((row) => [row.name, row])));
  return [...new Set(rows.flatMap((own) => [...own.keys()]))].map((name) => ({
    label: name,
    better: 0,
    values: rows.map((own) => own.get(name)?.held ?? 0),
    shares: rows.map((own) => own.get(name)?.share ?? 0),
  }));
}

function cell({ values, better, shares }, at, charted) {
  const change = values[at] - values[0];
  const verdict = ["bad", "soft", "good"][Math.sign(change * better) + 1];
  return html(
    "td",
    { class: "number" },
    charted && html("span", { class: "track" }, bar(at ? "plan" : "greedy", values[at], Math.max(...values))),
    number(values[at]),
    shares && html("span", { class: "soft" }, ` of ${number(tenths(shares[at]))}`),
    html(
      "small",
      { class: verdict },
      change !== 0 && ` ${change > 0 ? "+" : "−"}${number(Math.abs(change))}`,
    ),
  );
}
