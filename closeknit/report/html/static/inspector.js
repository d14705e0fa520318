// The panel beside the map: whatever is selected, or else what the plan changes.

import { freeGpus, gangsOn, when } from "./cluster.js";
import { hueOf, swatch } from "./colours.js";
import { button, html } from "./dom.js";
import { gangPanel } from "./gang-panel.js";
import { named, trail } from "./names.js";
import { nodePanel } from "./node-panel.js";
import { facts, table } from "./tables.js";
import { counted, number, sum, tenths } from "./words.js";

const PANELS = { gang: gangPanel, node: nodePanel, domain: domainPanel, queue: queuePanel };

/** A panel is given the `phase`, its words as `when`, and `select`. `actions` are further buttons for the thing. */
export function inspect(thing, context, actions) {
  const { select } = context;
  const title = [html("span", { class: "soft" }, `${thing.level ?? thing.kind} `), thing.name];
  return [
    html(
      "div",
      { class: "title" },
      html("h3", { tabindex: -1 }, thing.kind === "gang" && swatch(hueOf(thing)), title),
      button("×", () => select(null), { "aria-label": "Clear the selection" }),
    ),
    thing.parent && trail(thing, select),
    actions,
    PANELS[thing.kind](thing, context),
  ];
}

export function overview(cluster, phase, select) {
  const changed = cluster.changed.filter((gang) => gang[phase]);
  const [title, gangs] =
    phase === "after" && changed.length
      ? ["Placed by the plan", changed]
      : [`Running${when(cluster, phase)}`, gangsOn(cluster.nodes, phase)];
  const cells = (gang) => [named(gang, select), number(gang[phase].gpus), number(gang[phase].hops)];
  return [
    html("h3", {}, title),
    html("p", { class: "soft" }, "Select a gang for its ranks and links, or a node for its devices."),
    gangs.length
      ? table(
          ["gang", "#GPUs", "#hops"],
          gangs.toSorted((a, b) => b[phase].gpus - a[phase].gpus),
          cells,
          10,
        )
      : html("p", {}, `No gang runs${when(cluster, phase)}.`),
  ];
}

function domainPanel(domain, { phase, when, select }) {
  const pods = Map.groupBy(
    domain.nodes.flatMap((node) => node.pods[phase]),
    (pod) => pod.gang,
  );
  const held = [...pods]
    .map(([gang, own]) => [gang, sum(own, (pod) => pod.role.gpus)])
    .sort((a, b) => b[1] - a[1]);
  const idle = domain.nodes.filter((node) => !node.closed && !node.pods[phase].length);
  const closed = domain.nodes.filter((node) => node.closed).length;
  const cells = ([gang, gpus]) => [named(gang, select), number(gpus), number(gang[phase].gpus)];
  return [
    facts([
      ["size", `${counted(domain.nodes.length, "node")}, ${counted(domain.gpus, "GPU")}`],
      [
        `free${when}`,
        `${counted(idle.length, "whole node")}, ${counted(freeGpus(domain.nodes, phase), "GPU")}`,
      ],
      ["out of service", closed && counted(closed, "node")],
    ]),
    held.length > 0 && [
      html("h4", {}, `Gangs${when}`),
      table(["gang", "#GPUs here", "#in all"], held, cells, 12),
    ],
  ];
}

function queuePanel(queue, { phase, when, select }) {
  const gpus = (count) => count !== null && counted(tenths(count), "GPU");
  const cells = (gang) => [named(gang, select), gang.state, number(gang[phase]?.gpus ?? 0)];
  return [
    facts([
      [`holds${when}`, gpus(sum(queue.gangs, (gang) => gang[phase]?.gpus ?? 0))],
      ["fair share", gpus(queue.share)],
      ["demand", gpus(queue.demand)],
      ["quota", gpus(queue.quota)],
    ]),
    queue.gangs.length > 0 && table(["gang", "state", "#GPUs"], queue.gangs, cells, 12),
  ];
}
