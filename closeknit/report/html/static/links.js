// The links that a ring over a gang's pods crosses.

import { above } from "./cluster.js";

/** The nodes and domains whose link to the switch above them carries the ring. */
export function uplinks(spot) {
  const withGpus = spot.pods.filter((pod) => pod.role.gpus);
  const nodes = new Set((withGpus.length ? withGpus : spot.pods).map((pod) => pod.node));
  const reach = new Map();
  for (const node of nodes) {
    for (const place of [...above(node), node]) reach.set(place, (reach.get(place) ?? 0) + 1);
  }
  return [...reach.keys()].filter((place) => reach.get(place) < nodes.size);
}

/** How many of each kind, the widest first. */
export function linkCounts(spot) {
  const counts = new Map();
  for (const place of uplinks(spot).sort((a, b) => above(a).length - above(b).length)) {
    const kind = `${place.level ?? "node"} to ${above(place).at(-1)?.level ?? "core"}`;
    counts.set(kind, (counts.get(kind) ?? 0) + 1);
  }
  return [...counts];
}
