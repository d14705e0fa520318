// Names that select what they name.

import { above } from "./cluster.js";
import { swatch } from "./colours.js";
import { fill, html, link } from "./dom.js";
import { counted, number, ranges } from "./words.js";

const MOST_IN_A_LINE = 8;
const FATES = {
  runs: "Runs, and stays where it is",
  starts: "Starts",
  grows: "Runs, and gains pods",
  mended: "Gets its lost pods back",
  waits: "Waits",
  moves: "Moves",
  shrinks: "Runs on with fewer pods",
  stalls: "Stalls below its minimum",
  stops: "Stops",
};
const OUTAGES = { drain: " after the drain", fail: " after the failure" };

export function named(thing, select) {
  const label = link(thing.name, () => select(thing));
  return thing.kind === "gang" ? html("span", { class: "gang" }, swatch(thing.tone), label) : label;
}

export function several(things, select) {
  const list = (some) => some.map((thing, at) => [at > 0 && ", ", named(thing, select)]);
  const showAll = () => fill(line, list(things)).querySelectorAll("button")[MOST_IN_A_LINE].focus();
  const left = things.length - MOST_IN_A_LINE;
  const line = html(
    "span",
    {},
    list(things.slice(0, MOST_IN_A_LINE)),
    left > 0 && [" and ", link(`${number(left)} more`, showAll)],
  );
  return line;
}

/** The nodes that are reserved for a waiting gang, and when it is expected to start on them. */
export function outlook({ wait }) {
  return wait.outlook !== "" && html("div", { class: "outlook" }, wait.outlook);
}

/** What becomes of a gang, and for whom or what. */
export function fate(gang, select) {
  const { helps, cause } = gang.displaced ?? {};
  if (helps === gang) return [FATES[gang.state], ", as it has been broken for too long"];
  return [FATES[gang.state], helps ? [" for ", named(helps, select)] : OUTAGES[cause]];
}

/** The domains above a node or domain. */
export function trail(place, select) {
  const steps = above(place).map((domain, at) => [
    at > 0 && " › ",
    `${domain.level} `,
    named(domain, select),
  ]);
  return html("p", { class: "soft" }, steps);
}

/** Which GPUs of its node a pod has. Bare numbers would read as how many. */
export function devicesOf({ unnamed, role, devices, node }) {
  const gpus = devices.filter((at) => at < node.machine.gpus);
  return unnamed ? `any ${counted(role.gpus, "GPU")}` : gpus.length > 0 && `#${ranges(gpus)}`;
}
