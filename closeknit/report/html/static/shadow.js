// What closeknit would have changed: the totals side by side, the gangs that stand out, and the limits.

import { fill, html, pageData } from "./dom.js";
import { table } from "./tables.js";
import { textTable } from "./text-tables.js";

const { headline, lines, measures, tables, unknown } = pageData();

function cells({ label, theirs, ours, texts, more_is_better: moreIsBetter }) {
  const bar = (side, value) =>
    html("i", { class: side, style: { width: `${(100 * value) / (Math.max(theirs, ours) || 1)}%` } });
  const verdict = texts[0] === texts[1] ? "" : ours > theirs === moreIsBetter ? "good" : "bad";
  const bars = html("div", { class: "sides", "aria-hidden": true }, bar("theirs", theirs), bar("ours", ours));
  return [label, texts[0], html("span", { class: verdict }, texts[1]), bars];
}

fill(
  document.getElementById("report"),
  html(
    "div",
    { class: "lead" },
    html("h1", {}, headline),
    lines.map((line) => html("p", {}, line)),
  ),
  html(
    "section",
    { class: "text-table totals", "aria-label": "Totals" },
    html("h2", {}, "Totals"),
    table(["measure", "#as it ran", "#with closeknit", "closeknit in colour"], measures, cells),
  ),
  tables.map((one) => textTable(one)),
  html(
    "section",
    { class: "text-table unknown", "aria-label": "What it cannot know" },
    html("h2", {}, "What it cannot know"),
    html(
      "ul",
      {},
      unknown.map((line) => html("li", {}, line)),
    ),
  ),
);
