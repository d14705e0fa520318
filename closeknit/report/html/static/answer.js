// What a case opens on: the score, who waits and why, who is displaced, and each queue's share.

import { html } from "./dom.js";
import { fate, named, outlook, several } from "./names.js";
import { table } from "./tables.js";
import { counted, number, sum, tenths } from "./words.js";

const CONDITION =
  "A bound holds for the optimal plan. Greedy's passes it only by giving up something that ranks higher.";

export function headline(cluster, tag, select) {
  const { answer } = cluster;
  return html(
    "div",
    { class: "headline" },
    html(tag, {}, cluster.name && html("span", { class: "soft" }, `${cluster.name}: `), answer.headline),
    cluster.changes.length > 0 &&
      html("p", {}, html("b", {}, "What it changes"), `: ${cluster.changes.join("; ")}.`),
    html("p", {}, html("b", {}, answer.status), `: ${answer.meaning}`),
    answer.aside !== "" && html("p", {}, answer.aside),
    cluster.versus.map(([label, gangs]) => html("p", {}, `${label}: `, several(gangs, select))),
    answer.warnings.map((warning) => html("p", { class: "bad" }, `Warning: ${warning}`)),
  );
}

export function score({ scores }) {
  const rest = scores.filter((row) => !row.charted);
  const greedy = rest.some((row) => row.greedy !== null);
  const bound = rest.some((row) => row.bound !== null);
  const headers = ["measure", "#plan", greedy && "#greedy", bound && "#bound"].filter(Boolean);
  const cells = (row) => [
    row.label,
    number(row.plan),
    ...(greedy ? [number(row.greedy)] : []),
    ...(bound ? [limit(row)] : []),
  ];
  return section(
    "Score",
    null,
    html("div", { class: "measures" }, scores.filter((row) => row.charted).map(measure)),
    scores.some(beatsBound) && html("p", { class: "soft aside" }, CONDITION),
    html("details", {}, html("summary", {}, "Other measures"), table(headers, rest, cells)),
  );
}

/** A gang that an outage stalls is listed once, among the displaced. */
export function waiting(cluster, select) {
  const waits = cluster.waits.filter((gang) => !isDisplaced(gang));
  if (!waits.length)
    return section(
      "Waiting",
      null,
      html("p", { class: "soft" }, `No ${cluster.waits.length ? "other " : ""}gang is left waiting.`),
    );
  const cells = (gang) => [named(gang, select), number(gang.wait.gpus), [gang.wait.why, outlook(gang)]];
  return section(
    "Waiting",
    total(waits, "wait"),
    html("div", { class: "waits" }, table(["gang", "#GPUs", "why"], waits, cells, 3)),
  );
}

/** The displaced lose pods to the scenario's outages, and the evicted to the plan. */
export function losses(cluster, select) {
  const kinds = Map.groupBy(cluster.displaced, isDisplaced);
  return [lossesOf("Displaced", kinds.get(true), select), lossesOf("Evicted", kinds.get(false), select)];
}

function isDisplaced({ displaced }) {
  return displaced !== undefined && !displaced.helps;
}

function lossesOf(title, gangs, select) {
  const cells = (gang) => {
    const { gpus, source, target } = gang.displaced;
    const why = gang.wait && isDisplaced(gang) && html("div", { class: "soft" }, gang.wait.why);
    return [
      named(gang, select),
      number(gpus),
      [fate(gang, select), why],
      target ? `${source} → ${target}` : source,
    ];
  };
  return (
    gangs &&
    section(
      title,
      total(gangs, "displaced"),
      html("div", { class: "displaced" }, table(["gang", "#GPUs", "what happens", "where"], gangs, cells, 6)),
    )
  );
}

export function queues({ queues: rows }, select) {
  const most = rows.reduce((top, row) => Math.max(top, row.held, row.share), 0);
  const quotas = rows.some((row) => row.quota !== null);
  const cells = (row) => [
    html("span", { class: "queue", style: { "--depth": row.depth } }, select ? named(row, select) : row.name),
    html(
      "div",
      { class: "share", "aria-hidden": true },
      bar("plan", row.held, most),
      bar("tick", row.share, most),
    ),
    ...[row.held, tenths(row.share), row.demand].map(number),
    ...(quotas ? [row.quota === null ? "" : number(row.quota)] : []),
  ];
  const headers = [
    "queue",
    "holds, against its share",
    "#holds",
    "#fair share",
    "#demand",
    ...(quotas ? ["#quota"] : []),
  ];
  return (
    rows.length > 0 &&
    section(
      "Queues",
      "GPUs after the plan",
      html("div", { class: "queues" }, table(headers, rows, cells, 12)),
    )
  );
}

export function bar(kind, value, most) {
  return value > 0 && html("i", { class: `bar ${kind}`, style: { width: `${(100 * value) / most}%` } });
}

function section(title, note, ...content) {
  return html(
    "section",
    { "aria-label": title },
    html("h2", {}, title, note && html("small", {}, note)),
    content,
  );
}

function total(gangs, key) {
  return `${counted(gangs.length, "gang")}, ${counted(
    sum(gangs, (gang) => gang[key].gpus),
    "GPU",
  )}`;
}

function beatsBound({ greedy, bound, ceiling }) {
  return greedy !== null && bound !== null && (ceiling ? greedy > bound : greedy < bound);
}

function limit(row) {
  return row.bound === null ? "" : `${row.ceiling ? "≤" : "≥"} ${number(row.bound)}`;
}

/** Bars from zero on one scale: the plan, greedy, and the bound. */
function measure(row) {
  const most = Math.max(row.plan, row.greedy ?? 0, row.bound ?? 0);
  const line = (kind) =>
    row[kind] !== null &&
    html(
      "tr",
      { class: kind },
      html("th", { scope: "row" }, kind),
      html("td", { class: "number" }, kind === "bound" ? limit(row) : number(row[kind])),
      html("td", {}, bar(kind, row[kind], most)),
    );
  const caption = html(
    "caption",
    {},
    html("b", {}, row.label),
    html("small", {}, `${row.ceiling ? "more" : "fewer"} is better`),
  );
  return html(
    "table",
    { class: "measure" },
    caption,
    html("tbody", {}, ["plan", "greedy", "bound"].map(line)),
  );
}
