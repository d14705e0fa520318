// Scenarios side by side with today. Each name opens that scenario below.

import { bar } from "./answer.js";
import { html, link } from "./dom.js";
import { FoldedTable } from "./folded.js";
import { number, tenths } from "./words.js";

export class SideBySide {
  #position = 0;

  constructor({ comparison, cases }, open) {
    Object.assign(this, { cases, open });
    const shares = queueColumns(cases);
    this.element = html(
      "section",
      { class: "scenarios", "aria-label": "Scenarios" },
      html(
        "div",
        { class: "headline" },
        html("h1", {}, comparison.headline),
        html("p", {}, "Each figure has its change from today below it. Select a scenario to see its plan."),
        comparison.note !== "" && html("p", { class: "bad" }, comparison.note),
      ),
      this.#grid(comparison.columns, comparison.columns[0]),
      shares.length > 0 &&
        html(
          "details",
          {},
          html("summary", {}, "GPUs that each queue holds, of its fair share"),
          this.#grid(shares),
        ),
    );
  }

  mark(position) {
    this.#position = position;
    for (const row of this.element.querySelectorAll("[data-case]"))
      row.setAttribute("aria-current", Number(row.dataset.case) === position);
  }

  #grid(all, charted) {
    const build = (columns) => {
      const head = columns.map((column) => html("th", { scope: "col", class: "number" }, column.label));
      const row = ({ name, changes }, at) =>
        html(
          "tr",
          { "data-case": at, "aria-current": at === this.#position },
          html(
            "th",
            { scope: "row", title: changes.join("\n") || null },
            link(name, () => this.open(at)),
          ),
          columns.map((column) => cell(column, at, column === charted)),
        );
      const top = html("tr", {}, html("th", { scope: "col" }, "scenario"), head);
      return html("table", { class: "grid" }, html("thead", {}, top), html("tbody", {}, this.cases.map(row)));
    };
    return new FoldedTable(all, build).element;
  }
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
