// A node: its GPUs and NICs inside their NUMA nodes and PCIe switches, its islands, and its pods.

import { swatch } from "./colours.js";
import { html } from "./dom.js";
import { devicesOf, named, several } from "./names.js";
import { facts, table } from "./tables.js";
import { counted, ranges } from "./words.js";

export function nodePanel(node, { phase, when, select }) {
  const { machine } = node;
  const gpus = Map.groupBy(machine.devices.slice(0, machine.gpus), (gpu) => gpu.about);
  const pods = node.pods[phase];
  const cells = (pod) => [named(pod.gang, select), `${pod.role.name} ${pod.index}`, devicesOf(pod)];
  return [
    node.closed && html("p", { class: "bad" }, `It is ${node.closed}, and takes no new pods.`),
    node.reserved.length > 0 && html("p", {}, "Reserved for ", several(node.reserved, select), "."),
    html(
      "h4",
      {},
      `Devices${when}`,
      html("small", {}, [...gpus].map(([about, alike]) => `${alike.length} × ${about || "GPU"}`).join(", ")),
    ),
    machine.devices.length ? board(node, phase) : html("p", { class: "soft" }, "None."),
    pods.some((pod) => pod.unnamed) &&
      html("p", { class: "soft" }, "A pod that names no GPUs is drawn on any free ones."),
    facts([
      ["NVLink islands", machine.gpus > 1 && islands(machine)],
      ["NICs", machine.nics ? counted(machine.nics, "NIC") : "none stated"],
    ]),
    html("h4", {}, `Pods${when}`),
    pods.length ? table(["gang", "pod", "#devices"], pods, cells, 16) : html("p", { class: "soft" }, "None."),
    node.facts.length > 0 && [html("h4", {}, "About"), facts(node.facts)],
  ];
}

function islands(machine) {
  if (!machine.islands.length) return "none";
  return machine.islands.map((island) => html("span", { class: "island" }, `GPUs ${ranges(island)}`));
}

function board(node, phase) {
  const devices = node.machine.devices.map((device, at) => ({ ...device, at }));
  const boxes = (key, label, some, inside) =>
    [...Map.groupBy(some, (device) => device[key])].map(([name, within]) =>
      html(
        "div",
        { class: name === null ? `${key} unstated` : key },
        name !== null && html("small", {}, `${label} ${name}`),
        inside(within),
      ),
    );
  const chips = (some) => some.map((device) => chip(device, node, phase));
  return html(
    "div",
    { class: "board" },
    boxes("numa", "NUMA", devices, (some) => boxes("pcie", "PCIe", some, chips)),
  );
}

function chip(device, node, phase) {
  const pods = node.holders[phase][device.at];
  const holders = [...new Set(pods.map((pod) => pod.gang.name))].join(", ") || "free";
  const gpu = device.at < node.machine.gpus;
  return html(
    "div",
    {
      class: gpu ? "chip gpu" : "chip",
      title: [device.name, device.about, holders].filter(Boolean).join("\n"),
    },
    swatch(pods[0]?.gang.tone ?? "free"),
    html("b", {}, device.name),
    html("span", {}, gpu ? holders : [device.about, pods.length > 0 && holders].filter(Boolean).join(" · ")),
  );
}
