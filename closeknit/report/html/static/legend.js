// The key to the map. It lists only what is on it.

import { changes, gangsOf } from "./cluster.js";
import { hueOf } from "./colours.js";
import { html, svg } from "./dom.js";
import { rectangle } from "./geometry.js";

export function legend(cluster, phase, selected) {
  const alone = gangsOf(selected).some((gang) => gang[phase]);
  const there = cluster.gangs.filter((gang) => gang[phase]);
  const hues = (tone) => [0, 1, 2].map((hue) => [`held hue-${hue} ${tone}`]);
  const after = phase === "after";
  const entries = [
    ...(alone
      ? [
          [true, [[`held ${hueOf(selected)}`]], `this ${selected.kind}`],
          [there.length > 1, [["others"]], "other gangs"],
        ]
      : [
          [there.some(changes), hues(""), after ? "placed by the plan" : "changed by the plan"],
          [there.some((gang) => !changes(gang)), hues(cluster.changed.length ? "muted" : ""), "running"],
        ]),
    [!after && cluster.displaced.length, [["held hue-0", "leaving"]], "to lose pods"],
    [true, [["free"]], "free"],
    [after && cluster.reserved.length, [["free", "reserved"]], "reserved"],
    [cluster.closed.length, [["free", "closed"]], "out of service"],
    [cluster.nodes.some((node) => !node.machine.gpus), [["gpuless"]], "no GPUs"],
  ];
  return entries.filter(([shown]) => shown).map(([, cells, label]) => html("li", {}, sample(cells), label));
}

/** The hatchings that the style sheet refers to, so that no state is told by colour alone. */
export function patterns() {
  const pattern = (id, d) =>
    svg("pattern", { id, width: 4, height: 4, patternUnits: "userSpaceOnUse" }, svg("path", { d }));
  return svg(
    "svg",
    { class: "unseen", "aria-hidden": true },
    pattern("closed", "M-1 1l2-2M0 4l4-4M3 5l2-2"),
    pattern("leaving", "M-1 3l2 2M0 0l4 4M3-1l2 2"),
    pattern("reserved", "M1 1h1.5v1.5h-1.5z"),
  );
}

function sample(cells) {
  const paths = cells.map((layers, at) =>
    layers.map((classes) => svg("path", { class: classes, d: rectangle(13 * at, 0, 12, 12) })),
  );
  return svg("svg", { width: 13 * cells.length, height: 12, "aria-hidden": true }, paths);
}
