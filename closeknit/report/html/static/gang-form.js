// Asks for one more gang.

import { button, html } from "./dom.js";

export function askForGang(cluster, editor) {
  const names = new Set(cluster.gangs.map((gang) => gang.name));
  const taken = (name) => names.has(name) || editor.submitted(name);
  let count = 1;
  while (taken(`new-gang-${count}`)) count++;
  const largest = cluster.nodes.reduce((most, node) => Math.max(most, node.machine.gpus), 0);
  const queues = cluster.queues.filter((row, at, rows) => !(rows[at + 1]?.depth > row.depth));
  const check = ({ target }) =>
    target.setCustomValidity(taken(target.value.trim()) ? "There is already a gang of this name." : "");

  const form = html(
    "form",
    { onsubmit: submit },
    html("h2", { id: "gang-form" }, "Add a gang"),
    field("Name", "name", { value: `new-gang-${count}`, pattern: ".*\\S.*", oninput: check }),
    field("Pods", "pods", { type: "number", min: 1, value: 2 }),
    field("GPUs in each", "gpus", { type: "number", min: 0, value: largest }),
    choice("Within one", "level", [["", "cluster"], ...[...cluster.levels, "node"].map((one) => [one, one])]),
    field("Priority", "priority", { type: "number", value: 0 }),
    queues.length > 0 &&
      choice("Queue", "queue", [...queues.map((row) => [row.name, row.name]), ["", "none"]]),
    html(
      "div",
      { class: "actions" },
      button("Cancel", () => dialog.close()),
      html("button", { class: "primary" }, "Add"),
    ),
  );
  const dialog = html("dialog", { "aria-labelledby": "gang-form", onclose: () => dialog.remove() }, form);
  document.body.append(dialog);
  dialog.showModal();

  function submit(event) {
    event.preventDefault();
    const { name, pods, gpus, level, priority, queue } = Object.fromEntries(new FormData(form));
    const value = {
      name: name.trim(),
      queue: queue || undefined,
      priority: Number(priority) || undefined,
      topology: level ? { required: level } : undefined,
      roles: [{ name: "worker", replicas: Number(pods), gpus: Number(gpus) }],
    };
    dialog.close();
    editor.add({ field: "submit", value, label: `submit ${value.name} (${pods} × ${gpus})` });
  }
}

function field(label, name, properties) {
  return html("label", {}, label, html("input", { name, required: "", autocomplete: "off", ...properties }));
}

function choice(label, name, options) {
  const listed = options.map(([value, text]) => html("option", { value }, text));
  return html("label", {}, label, html("select", { name }, listed));
}
