// The cluster as the binder sees it, asked for again every few seconds.

import { clusterOf } from "./cluster.js";
import { colour } from "./colours.js";
import { button, fill, html } from "./dom.js";
import { Explorer } from "./explorer.js";
import { keepingFocus } from "./focus.js";
import { named } from "./names.js";
import { textTable } from "./text-tables.js";

const EVERY = 3000;

const [lead, above, map, below] = [{ class: "lead" }, {}, {}, {}].map((own) => html("div", own));
const trouble = html("p", { class: "bad", role: "alert" });
const pause = button("Pause", () => pause.setAttribute("aria-pressed", pause.ariaPressed !== "true"), {
  "aria-pressed": false,
});
const hues = new Map();
const drawn = new Map();
let explorer = null;

/** A part that has not changed is left alone, with what the reader has opened in it. */
function update(part, data, draw) {
  const text = JSON.stringify(data);
  if (drawn.get(part) !== text) draw();
  drawn.set(part, text);
}

function drawMap(view) {
  const last = explorer;
  const cluster = view && clusterOf(view, view.cases[0]);
  if (cluster) colour(cluster, hues);
  explorer = cluster && new Explorer(cluster, null);
  fill(map, explorer?.element);
  if (!explorer) return;
  if (last) explorer.carryOver(last);
  explorer.draw();
}

function drawTables(part, tables) {
  const gangs = new Map(explorer?.cluster.gangs.map((gang) => [gang.name, gang]));
  const show = ({ name }) => explorer.show(explorer.cluster.gangs.find((gang) => gang.name === name));
  const name = (text) => (gangs.has(text) ? named(gangs.get(text), show) : text);
  fill(
    part,
    tables.map((one) => one && textTable(one, name)),
  );
}

function show(live) {
  const { headline, lines, has_shadow_report: hasReport } = live;
  update(lead, [headline, lines], () =>
    fill(
      lead,
      html("h1", {}, headline),
      lines.map((line) => html("p", {}, line)),
      hasReport && html("p", {}, html("a", { href: "shadow" }, "What closeknit would have changed")),
    ),
  );
  update(map, live.map, () => drawMap(live.map));
  update(above, [live.waiting, drawn.get(map)], () => drawTables(above, [live.waiting]));
  update(below, [live.tables, drawn.get(map)], () => drawTables(below, live.tables));
}

function isBusy() {
  const isReading = document.activeElement?.matches("input") || !getSelection().isCollapsed;
  return drawn.size > 0 && (document.hidden || pause.ariaPressed === "true" || isReading);
}

async function ask() {
  try {
    const response = await fetch("live.json");
    return response.ok ? await response.json() : null;
  } catch {
    return null;
  }
}

async function follow() {
  const live = !isBusy() && (await ask());
  setTimeout(follow, EVERY);
  if (live === false) return;
  fill(
    trouble,
    live === null && "The binder does not answer, so this is out of date. The page keeps trying.",
  );
  if (live) keepingFocus(() => show(live));
}

document.getElementById("theme").before(pause);
fill(document.getElementById("report"), trouble, lead, above, map, below);
addEventListener("resize", () => explorer?.draw());
addEventListener("keydown", (event) => event.key === "Escape" && explorer?.select(null));
follow();
