// A scenario on the page is a list of changes, each of which can be taken back: a `field` of a scenario
// file and a `value` to list there, or to put there under a `key`.

import { counted } from "./words.js";

const LONGEST_NAME = 60;
const MAPPINGS = ["options", "machines", "priorities"];
const WORDS = {
  drain: ({ value }) => `drain ${placeOf(value)}`,
  fail: ({ value }) => `fail ${placeOf(value)}`,
  finish: ({ value }) => `finish ${value}`,
  add: ({ value }) => `add ${addition(value)}`,
  submit: ({ value }) => `submit ${value.name} (${value.roles.map(shape).join(", ")})`,
  queues: ({ value: { name, ...rest } }) => `${name} ${spelled(rest)}`,
  maintenance: ({ value }) => `maintain ${value.nodes.map(placeOf).join(", ")} at ${value.at}`,
  priorities: ({ key, value }) => `${key} at priority ${value}`,
  options: ({ key, value }) => `${key} ${value}`,
  machines: ({ key }) => `machine ${key}`,
};

export function labelOf(change) {
  return WORDS[change.field]?.(change) ?? `${change.field} ${spelled(change.value)}`;
}

/** From a scenario as the service writes it. */
export function scenarioOf({ name = null, ...fields }) {
  const changes = Object.entries(fields).flatMap(([field, stated]) => {
    if (MAPPINGS.includes(field))
      return Object.entries(stated).map(([key, value]) => ({ field, key, value }));
    return Array.isArray(stated)
      ? stated.map((value) => ({ field, value }))
      : { field, value: stated, alone: true };
  });
  return { name, changes };
}

/** The reverse. */
export function documentOf({ name, changes }) {
  const fields = [...Map.groupBy(changes, (change) => change.field)].map(([field, some]) => {
    if (MAPPINGS.includes(field))
      return [field, Object.fromEntries(some.map(({ key, value }) => [key, value]))];
    return [field, some[0].alone ? some[0].value : some.map(({ value }) => value)];
  });
  return { name: name ?? undefined, ...Object.fromEntries(fields) };
}

/** A name for each, by its `id`, that no other has. Those that the reader gave go first. */
export function namesOf(scenarios) {
  const [names, taken] = [new Map(), new Set(["today"])];
  for (const { id, name, changes } of scenarios.toSorted((a, b) => !a.name - !b.name)) {
    const signs = [...(changes.map(labelOf).join(", ") || "no change")];
    const stem = name ?? signs.slice(0, LONGEST_NAME).join("") + (signs.length > LONGEST_NAME ? "…" : "");
    let [free, number] = [stem, 1];
    while (taken.has(free)) free = `${stem} (${++number})`;
    taken.add(free);
    names.set(id, free);
  }
  return names;
}

/** `leaf=s0/l3` is `l3`. */
function placeOf(reference) {
  return reference.includes("=") ? reference.split(/[=/]/).at(-1) : reference;
}

function addition({ racks, nodes, machine, like, in: host }) {
  const what = [racks && counted(racks, "rack"), nodes && counted(nodes, "node"), machine];
  const how = [like && `like ${placeOf(like)}`, host && `in ${placeOf(host)}`];
  return [what.filter(Boolean).join(" of "), ...how].filter(Boolean).join(" ");
}

function shape({ replicas = 1, gpus = 0, gpuShare = 1 }) {
  return `${replicas} × ${gpus * gpuShare}`;
}

function spelled(value) {
  if (Array.isArray(value)) return value.map(spelled).join(" ");
  return typeof value === "object" ? Object.entries(value).flat().map(spelled).join(" ") : `${value}`;
}
