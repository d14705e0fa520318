// Six hues serve any number of gangs: a hue only has to tell a gang from those that it touches on the map.

import { changes, PHASES } from "./cluster.js";
import { html } from "./dom.js";

const HUES = [0, 1, 2, 3, 4, 5];

/** Sets each gang's `tone`, its CSS classes. `earlier` holds hues by name, so that scenarios look alike. */
export function colour(cluster, earlier) {
  const touching = neighbours(cluster);
  const hues = new Map();
  let turn = 0;
  for (const [gang, others] of touching) {
    const taken = HUES.map((hue) => [...others].filter((other) => hues.get(other) === hue).length);
    const first = earlier.get(gang.name) ?? turn++;
    const wanted = HUES.map((step) => (first + step) % HUES.length);
    hues.set(
      gang,
      wanted.find((hue) => taken[hue] === Math.min(...taken)),
    );
    if (!earlier.has(gang.name)) earlier.set(gang.name, hues.get(gang));
    gang.tone = `hue-${hues.get(gang)}${cluster.changed.length && !changes(gang) ? " muted" : ""}`;
  }
}

/** A gang's colour at full strength. Every queue has the first. */
export function hueOf(thing) {
  return thing.kind === "queue" ? "hue-0" : thing.tone?.split(" ")[0];
}

export function swatch(tone) {
  return html("i", { class: `swatch ${tone ?? "nowhere"}` });
}

function neighbours(cluster) {
  const touching = new Map();
  for (const phase of PHASES.toReversed()) {
    let last = [];
    for (const node of cluster.nodes) {
      const here = [...new Set(node.pods[phase].map((pod) => pod.gang))];
      for (const gang of here) {
        if (!touching.has(gang)) touching.set(gang, new Set());
        for (const other of [...last, ...here]) {
          if (other === gang || !touching.has(other)) continue;
          touching.get(gang).add(other);
          touching.get(other).add(gang);
        }
      }
      if (here.length) last = here;
    }
  }
  return touching;
}
