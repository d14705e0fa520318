// Names that select what they name.

import { above } from "./cluster.js";
import { swatch } from "./colours.js";
import { html, link } from "./dom.js";
import { number } from "./words.js";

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
  const left = things.length - MOST_IN_A_LINE;
  const shown = things.slice(0, MOST_IN_A_LINE).map((thing, at) => [at > 0 && ", ", named(thing, select)]);
  return [shown, left > 0 && ` and ${number(left)} more`];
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
