// Policies or placers side by side, the best first. The table chooses which of them the charts draw.

import { categories, linear, lines, logarithmic } from "./chart.js";
import { fill, html, link, pageData, svg } from "./dom.js";
import { FoldedTable } from "./folded.js";
import { facts, table } from "./tables.js";
import { timelines } from "./timeline.js";
import { number } from "./words.js";

const HUES = 6;
const DASHES = 4;

const { headline, caveats, subject, conditions, notes, measures, jct, unfinished, standings } = pageData();
const names = [...new Set(standings.map((one) => one.name))];
const loads = [...new Set(standings.map((one) => one.load))];
const atLastLoad = standings.filter((one) => one.load === loads.at(-1));
// The curves of a run that is not ranked lack a job, and would look the best.
const drawn = new Set(atLastLoad.filter((one) => one.ranked || !atLastLoad[0].ranked).slice(0, HUES));
const charts = html("div", { class: "columns", id: "charts" });

/** A name keeps its hue at every load. */
function lookOf(name, load = loads.at(-1)) {
  const at = names.indexOf(name);
  return `hue-${at % HUES} dash-${(Math.floor(at / HUES) + loads.length - 1 - loads.indexOf(load)) % DASHES}`;
}

function key(look) {
  return svg("svg", { class: `series ${look}`, width: 26, height: 10 }, svg("path", { d: "M0,5H26" }));
}

function cell(standing, at) {
  const share = standing.values[at] / (Math.max(...standings.map((one) => one.values[at])) || 1);
  const [mean, deviation] = standing.texts[at].split(/(?= ±)/);
  return html(
    "td",
    { class: `number ${standing.best[at] ? "best" : ""}` },
    mean,
    deviation && html("small", { class: "deviation" }, deviation),
    standings.length > 1 && html("i", { class: "amount", style: { width: `${100 * share}%` } }),
  );
}

function choice(standing) {
  const toggle = ({ target }) => {
    if (target.checked) drawn.add(standing);
    else drawn.delete(standing);
    drawCharts();
  };
  const box = html("input", { type: "checkbox", checked: drawn.has(standing) ? "" : null, onchange: toggle });
  return html("label", {}, box, key(lookOf(standing.name, standing.load)), html("span", {}, standing.label));
}

function figures() {
  let order = standings;
  const sortBy = (at) => () => {
    const sign = -measures[at].better || 1;
    order = standings.toSorted(
      (a, b) =>
        loads.indexOf(a.load) - loads.indexOf(b.load) ||
        b.ranked - a.ranked ||
        sign * (a.values[at] - b.values[at]),
    );
    folded.draw();
  };
  const build = (columns, isFirst) => {
    const head = (at) => html("th", { scope: "col", class: "number" }, link(measures[at].label, sortBy(at)));
    const row = (one) =>
      html(
        "tr",
        { class: one.ranked ? null : "soft" },
        html(
          "th",
          { scope: "row" },
          isFirst ? choice(one) : one.label,
          !one.ranked && html("small", { class: "bad" }, " not ranked"),
        ),
        columns.map((at) => cell(one, at)),
      );
    const top = html(
      "tr",
      {},
      html("th", { scope: "col" }, isFirst ? "drawn below" : "run"),
      columns.map(head),
    );
    return html("table", {}, html("thead", {}, top), html("tbody", {}, order.map(row)));
  };
  const folded = new FoldedTable([...measures.keys()], build);
  return html("section", { class: "standings", "aria-label": "Figures" }, folded.element);
}

function section(title, ...content) {
  return html("section", { "aria-label": title }, html("h2", {}, title), content);
}

function chart(title, detail, across, up, series, steps) {
  return html(
    "section",
    {},
    html("h2", {}, title, html("small", {}, detail)),
    lines(title, across, up, series, steps),
    html(
      "ul",
      { class: "keys" },
      series.map(({ label, look }) => html("li", {}, key(look), label)),
    ),
  );
}

function range({ bySeed }) {
  const means = bySeed.map(([, mean]) => mean);
  return means.length > 1 ? [Math.min(...means), Math.max(...means)] : [];
}

/** Seeds differ far more than the runs of one seed do, so each run is set against the best's with its seed. */
function bySeed(chosen) {
  const seeds = [...new Set(chosen.flatMap((one) => one.bySeed.map(([seed]) => seed)))];
  const series = chosen.map((one) => {
    const best = new Map(standings.find((other) => other.load === one.load).bySeed);
    const points = one.bySeed
      .filter(([seed]) => best.get(seed))
      .map(([seed, mean]) => [seeds.indexOf(seed), 100 * (mean / best.get(seed) - 1)]);
    return { label: one.label, look: lookOf(one.name, one.load), points };
  });
  const gaps = series.flatMap(({ points }) => points.map(([, gap]) => gap));
  const [least, most] = [Math.min(0, ...gaps), Math.max(0, ...gaps)];
  const margin = 0.08 * (most - least) || 1;
  return chart(
    "Mean JCT by seed",
    "over that of the best, with the same seed",
    categories("seed", seeds),
    linear("", least - margin, most + margin, (gap) => `${gap > 0 ? "+" : ""}${number(gap)}%`),
    series,
    false,
  );
}

function byLoad(chosen) {
  const series = [...new Set(chosen.map((one) => one.name))].map((name) => ({
    label: name,
    look: lookOf(name),
    points: standings
      .filter((one) => one.name === name && one.bySeed.length)
      .map((one) => [loads.indexOf(one.load), one.values[jct], ...range(one)]),
  }));
  const most = Math.max(...series.flatMap(({ points }) => points.flatMap((point) => point.slice(1))));
  return chart(
    "Mean JCT by load",
    chosen[0].seeds > 1 ? "hours, from the best seed to the worst" : "hours",
    categories("load", loads),
    linear("", 0, most * 1.05),
    series,
    false,
  );
}

function drawCharts() {
  const chosen = standings.filter((one) => drawn.has(one) && one.jcts.length);
  if (!chosen.length) return fill(charts, html("p", { class: "soft" }, "No finished job is chosen above."));
  const series = (points) =>
    chosen.map((one) => ({ label: one.label, look: lookOf(one.name, one.load), points: points(one) }));
  const least = (value) => Math.min(...chosen.map(value));
  const most = (value) => Math.max(...chosen.map(value));
  const [shortest, longest] = [least((one) => one.jcts[0]), most((one) => one.jcts.at(-1))];
  const [first, last] = [least((one) => one.present[0][0]), most((one) => one.present.at(-1)[0])];
  const crowd = most((one) => Math.max(...one.present.map(([, count]) => count)));
  return fill(
    charts,
    chart(
      "Completion times",
      "cumulative",
      logarithmic("hours from arrival to end", shortest, longest),
      linear("", 0, 1, (share) => `${Math.round(100 * share)}%`),
      series(({ jcts }) => [[jcts[0], 0], ...jcts.map((jct, at) => [jct, (at + 1) / jcts.length])]),
    ),
    chart(
      "Unfinished jobs",
      chosen[0].seeds > 1 ? "with the first seed" : "waiting or running",
      linear("hours", first, last),
      linear("", 0, Math.max(5, crowd)),
      series(({ present }) => present),
    ),
    loads.length > 1 && byLoad(chosen),
    chosen[0].seeds > 1 && names.length > 1 && bySeed(chosen),
  );
}

drawCharts();
fill(document.getElementById("subject"), subject);
fill(
  document.getElementById("report"),
  html("h1", {}, headline),
  caveats.length > 0 && html("p", { class: "caveats" }, caveats.join(" ")),
  figures(),
  html(
    "div",
    { class: "columns" },
    section("Conditions", facts(conditions), html("p", { class: "soft notes" }, notes.join(" "))),
    unfinished.length > 0 &&
      section(
        "Never finished",
        table(["job", "under", "why"], unfinished, (row) => row, 10),
      ),
  ),
  charts,
  timelines(standings, loads.at(-1)),
);
