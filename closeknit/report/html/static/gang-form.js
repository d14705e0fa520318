// Asks for one more gang.

import { Form, numberIn } from "./form.js";
import { jsonFile, Refusal } from "./service.js";

export function askForGang(cluster, editor, service) {
  const names = new Set(cluster.gangs.filter((gang) => !gang.added).map((gang) => gang.name));
  const taken = (name) => names.has(name) || editor.submitted(name);
  let count = 1;
  while (taken(`new-gang-${count}`)) count++;
  const largest = cluster.nodes.reduce((most, node) => Math.max(most, node.machine.gpus), 0);
  const queues = cluster.queues.filter((row, at, rows) => !(rows[at + 1]?.depth > row.depth));
  const levels = [...cluster.levels, "node"].map((level) => [level, level]);

  const form = new Form("Add a gang", "Add", async (values, signal) => {
    if (taken(values.name)) throw new Refusal("there is already a gang of this name", { path: "name" });
    const value = gangOf(values);
    await service.sort([jsonFile("the gang", { submit: [value] })], {}, signal);
    editor.add({ field: "submit", value });
  });
  form.show([
    { name: "name", label: "Name", value: `new-gang-${count}`, wide: true },
    { name: "replicas", label: "Pods", value: 2, paths: ["submit"] },
    {
      name: "gpus",
      label: "GPUs in each",
      value: largest,
      hint: "or a share of one, such as 0.25",
      paths: ["gpuShare"],
    },
    { name: "level", label: "Within one", options: [["", "cluster"], ...levels] },
    { name: "priority", label: "Priority", value: 0 },
    { name: "duration", label: "Runs for", hint: "such as 12h, if it is known" },
    queues.length > 0 && {
      name: "queue",
      label: "Queue",
      options: [...queues.map(({ name }) => [name, name]), ["", "none"]],
    },
    { name: "preemptible", label: "May be preempted", type: "checkbox", wide: true },
  ]);
}

function gangOf({ name, replicas, gpus, level, priority, duration, queue, preemptible }) {
  const each = numberIn(gpus) ?? "";
  const asks = each > 0 && each < 1 ? { gpus: 1, gpuShare: each } : { gpus: each };
  return {
    name,
    queue: queue || undefined,
    priority: numberIn(priority) || undefined,
    duration: duration || undefined,
    preemptible: preemptible ? true : undefined,
    topology: level ? { required: level } : undefined,
    roles: [{ name: "worker", replicas: numberIn(replicas) ?? "", ...asks }],
  };
}
