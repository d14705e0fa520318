// Has the service solve today and every scenario.

import { documentOf, namesOf } from "./changes.js";
import { jsonFile, Refusal } from "./service.js";

/** A scenario that does not fit the cluster is left out, with its fault. If it `isNew`, all is refused. */
export async function compare(service, work, signal, isNew = () => false) {
  const [names, faults] = [namesOf(work.scenarios), new Map()];
  while (true) {
    const sent = work.scenarios.filter(({ id }) => !faults.has(id));
    const fields = fieldsOf(work, sent);
    try {
      const response = await service.post(
        "v1/whatif",
        { output: "page", levels: work.levels },
        fields,
        signal,
      );
      const warnings = JSON.parse(response.headers.get("X-Warnings") ?? "[]");
      return { ...(await response.json()), work, fields, ids: sent.map(({ id }) => id), faults, warnings };
    } catch (error) {
      const faulty = sent[/^scenarios\[(\d+)\]/.exec(error.path)?.[1]];
      if (!faulty) throw error;
      const fault = `Scenario “${names.get(faulty.id)}” does not fit this cluster: ${error.reason}`;
      if (isNew(faulty)) throw new Refusal(fault, { status: error.status });
      faults.set(faulty.id, fault);
    }
  }
}

/** The form of a request about the cluster and these of its scenarios. */
export function fieldsOf(work, scenarios) {
  const names = namesOf(work.scenarios);
  const stated = scenarios.map((one) => documentOf({ ...one, name: names.get(one.id) }));
  const files = work.sources.map(({ file }) => ["round", file]);
  return stated.length ? [...files, ["scenarios", jsonFile("your scenarios", { scenarios: stated })]] : files;
}
