// All that the reader has given the page. It is never changed in place, so that each step can be undone.

import { documentOf, scenarioOf } from "./changes.js";

export const NO_WORK = {
  /** The files of the round. Each has a `file` and a `label`, and may be an `example`. */
  sources: [],
  /** As `--levels`, for Kubernetes dumps. */
  levels: "",
  /** Each has an `id`, `changes`, and a `name` if the reader gave one. */
  scenarios: [],
  /** The `id` of the scenario that is shown and edited, or `null` for today. */
  selected: null,
  /** No `id` is given twice, or an old answer would pass for that of a new scenario. */
  lastId: 0,
};

/** Selected. One that is there already is not added again, unless as a `copy`. */
export function withScenario(work, scenario, copy = false) {
  const text = (one) => JSON.stringify(Object.entries(documentOf(one)).sort());
  const same = !copy && work.scenarios.find((other) => text(other) === text(scenario));
  if (same) return { ...work, selected: same.id };
  const id = work.lastId + 1;
  return { ...work, scenarios: [...work.scenarios, { ...scenario, id }], selected: id, lastId: id };
}

export function withSelected(work, fields) {
  const changed = (one) => (one.id === work.selected ? { ...one, ...fields } : one);
  return { ...work, scenarios: work.scenarios.map(changed) };
}

export function withoutSelected(work) {
  return { ...work, scenarios: work.scenarios.filter((one) => one.id !== work.selected), selected: null };
}

/** What the reader may mean by adding these files, the likeliest first. `sorted` is what the service makes of them.
 *
 * Files with nodes take the place of an example, and all others join what is shown.
 */
export function* readings(work, sources, sorted) {
  const kinds = new Set(sorted.files.map(({ kind }) => kind));
  const eitherWay = kinds.has("either") && !kinds.has("round") && work.sources.length > 0;
  for (const either of eitherWay ? ["scenarios", "round"] : ["round"]) {
    let [next, added] = [work, []];
    for (const [at, { kind, scenarios, levels }] of sorted.files.entries()) {
      if ((kind === "either" ? either : kind) === "round") added.push(sources[at]);
      else {
        next = scenarios.map(scenarioOf).reduce((so, one) => withScenario(so, one), next);
        if (levels) next = { ...next, levels: levels.join(",") };
      }
    }
    const names = new Set(added.map((source) => source.file.name));
    const kept = work.sources.filter((source) => source.example || !names.has(source.file.name));
    if (sorted.nodes) yield { ...next, sources: [...kept.filter((source) => !source.example), ...added] };
    yield added.length ? { ...next, sources: [...kept, ...added] } : next;
  }
}

/** As a scenario file. */
export function savedForm({ levels, scenarios }, names) {
  const named = (one) => documentOf({ ...one, name: one.name && names.get(one.id) });
  const stated = levels ? levels.split(",").map((level) => level.trim()) : undefined;
  return { version: 1, levels: stated, scenarios: scenarios.map(named) };
}
