// Draws the nodes of one narrowest domain. All GPUs of one colour are one path, so 100,000 stay light.

import { gangsOf } from "./cluster.js";
import { svg } from "./dom.js";
import { cellOf, jointOf, rectangle } from "./geometry.js";
import { cut, widthOf } from "./measure.js";
import { ranges, sum } from "./words.js";

const FONT = "11.5px";

export function paint(strip, layout, phase) {
  const paths = new Paths();
  for (const node of strip.nodes) {
    const box = layout.boxes.get(node);
    const whole = rectangle(box.x, box.y, box.width, box.height);
    for (let gpu = 0; gpu < node.machine.gpus; gpu++) {
      const gang = node.holders[phase][gpu][0]?.gang;
      const cell = cellOf(box, gpu, layout.zoom.seam);
      paths.add(gang ? `held ${gang.tone}` : "free", cell);
      if (gang?.displaced && phase === "before") paths.add("leaving", cell, true);
    }
    if (!node.machine.gpus) paths.add("gpuless", whole);
    if (node.closed) paths.add("closed", whole, true);
    else if (node.reserved.length && phase === "after") paths.add("reserved", whole, true);
  }
  const captions = layout.zoom.caption ? strip.nodes.map((node) => caption(node, layout, phase)) : [];
  return [paths.drawn(), captions];
}

/** What stays bright in a strip while the rest of the map is dimmed: the GPUs of a gang or queue, or a node's outline. */
export function highlight(nodes, thing, layout, phase) {
  const [paths, gangs] = [new Paths(), new Set(gangsOf(thing))];
  for (const node of nodes) {
    const box = layout.boxes.get(node);
    const own = (pods) => pods.some((pod) => gangs.has(pod.gang));
    const gpus = [...Array(node.machine.gpus).keys()].filter((gpu) => own(node.holders[phase][gpu]));
    for (const gpu of gpus) paths.add("chosen", cellOf(box, gpu, layout.zoom.seam));
    if (!gpus.length)
      paths.add("outline", rectangle(box.x - 1, box.y - 1, box.width + 2, box.height + 2), true);
  }
  const ranks =
    thing[phase] && layout.zoom.caption ? nodes.map((node) => rank(node, thing, layout, phase)) : [];
  return [paths.drawn(), ranks];
}

/** The links from these nodes of one strip to its switch, which is to the left of its first row. */
export function wires(nodes, { boxes, zoom }) {
  const wire = (node) => {
    const box = boxes.get(node);
    const start = `M-10 ${jointOf(boxes.get(node.parent.nodes[0]))}h5`;
    if (zoom.caption) return `${start}V${box.y - zoom.caption - 3}H${box.x - 5}V${jointOf(box)}h5`;
    return `${start}V${box.y - zoom.lead / 2}H${box.x + box.width / 2}V${box.y}`;
  };
  return zoom.label > 0 && nodes.length > 0 && svg("path", { class: "wire", d: nodes.map(wire).join("") });
}

/** Over nodes that are about to go out of service. */
export function strike(nodes, layout) {
  const boxes = nodes.map((node) => layout.boxes.get(node));
  const d = boxes.map((box) => rectangle(box.x, box.y, box.width, box.height)).join("");
  return [svg("path", { class: "cover", d }), svg("path", { class: "closed", d })];
}

class Paths {
  #below = new Map();
  #above = new Map();

  add(classes, shape, above = false) {
    const layer = above ? this.#above : this.#below;
    layer.set(classes, (layer.get(classes) ?? "") + shape);
  }

  drawn() {
    return [...this.#below, ...this.#above].map(([classes, d]) => svg("path", { class: classes, d }));
  }
}

function caption(node, layout, phase) {
  const box = layout.boxes.get(node);
  const room = roomOf(box);
  const held = [...Map.groupBy(node.pods[phase], (pod) => pod.gang)];
  const gpus = ([, pods]) => sum(pods, (pod) => pod.role.gpus);
  const [first, ...others] = held.sort((a, b) => gpus(b) - gpus(a)).map(([gang]) => gang);
  const more = others.length ? ` +${others.length}` : "";
  const holder = first
    ? cut(first.name, room - widthOf(more, FONT), FONT) + more
    : cut(node.closed ?? "", room, FONT);
  return [
    svg("text", { class: "node-name", x: box.x, y: box.y - 5 }, cut(node.name, room, FONT)),
    svg("text", { class: first ? "holder" : "node-name", x: box.x, y: box.y + box.height + 13 }, holder),
  ];
}

function rank(node, gang, layout, phase) {
  const box = layout.boxes.get(node);
  const roles = Map.groupBy(
    node.pods[phase].filter((pod) => pod.gang === gang),
    (pod) => pod.role,
  );
  const words = [...roles].map(
    ([role, pods]) => `${gang.roles.length > 1 ? role.name : "rank"} ${ranges(pods.map((pod) => pod.index))}`,
  );
  const at = { x: box.x, y: box.y + box.height + 13 };
  return svg("text", { class: "rank", ...at }, cut(words.join(", "), roomOf(box), `650 ${FONT}`));
}

/** A caption may reach a little into the gap after its node. */
function roomOf(box) {
  return box.slot + 4;
}
