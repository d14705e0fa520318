// The cluster as a tree: each domain hangs from the trunk of the one above it, and ends in a strip of nodes.

import { freeGpus, gangsOf } from "./cluster.js";
import { hueOf } from "./colours.js";
import { button, fill, html, svg } from "./dom.js";
import { gpuAt, jointOf, layOut, split } from "./geometry.js";
import { uplinks } from "./links.js";
import { highlight, paint, strike, wires } from "./strip.js";
import { number } from "./words.js";

const MOST_SCREENS_AT_ONCE = 4;

export class ClusterMap {
  #parts = new Map();
  #marked = [];
  #struck = [];
  #unpainted = new Map();
  #nearing = new IntersectionObserver((entries) => this.#paintNear(entries), {
    root: document,
    rootMargin: "100% 0px",
  });

  /** `pick(thing)` is called on a click, and `point(thing, gang, event)` as the pointer moves. */
  constructor(cluster, pick, point) {
    Object.assign(this, { cluster, pick, point });
    this.element = html("div", {
      class: "map",
      tabindex: 0,
      role: "application",
      "aria-label": "Map of the cluster. The arrow keys move from node to node.",
      onpointerleave: () => point(null),
    });
  }

  draw(zoom, phase) {
    this.phase = phase;
    this.layout = layOut(this.cluster, zoom, this.element.clientWidth);
    this.#parts.clear();
    this.#unpainted.clear();
    this.#nearing.disconnect();
    this.element.style.setProperty("--label", `${this.layout.label}px`);
    this.element.style.setProperty("--lead", `${zoom.lead}px`);
    this.element.classList.toggle("far", !zoom.label);
    fill(this.element, this.#domain(this.cluster.root, this.layout.columns));
  }

  /** Shows a gang with the links that it crosses, a queue, a node, a domain, or nothing. */
  mark(thing) {
    for (const undo of this.#marked.splice(0)) undo();
    const gang = thing?.kind === "gang" ? thing : null;
    const spot = gang?.[this.phase];
    const crossed = new Set(spot ? uplinks(spot) : []);
    if (gangsOf(thing).some((one) => one[this.phase])) {
      this.#flag(this.element, "dimmed");
      this.#flag(this.element, hueOf(thing));
      for (const place of crossed) if (place.kind === "domain") this.#cross(place);
    }
    if (thing?.kind === "domain") this.#flag(this.#parts.get(thing).element, "selected");
    for (const [strip, nodes] of Map.groupBy(this.#nodesOf(thing), (node) => node.parent)) {
      const { element, marks } = this.#parts.get(strip);
      const linked = nodes.filter((node) => crossed.has(node));
      fill(marks, wires(linked, this.layout), highlight(nodes, thing, this.layout, this.phase));
      this.#flag(element, "used");
      this.#marked.push(() => fill(marks));
    }
  }

  /** Crosses out these nodes and domains, and no others. */
  strike(places) {
    for (const element of this.#struck.splice(0)) element.remove();
    for (const [domain, { element }] of this.#parts)
      element.classList.toggle("struck", places.includes(domain));
    const open = places.flatMap((place) => place.nodes ?? place).filter((node) => !node.closed);
    for (const [strip, nodes] of Map.groupBy(new Set(open), (node) => node.parent)) {
      this.#struck.push(svg("g", { class: "strike" }, strike(nodes, this.layout)));
      this.#parts.get(strip).marks.before(this.#struck.at(-1));
    }
  }

  /** Scrolls no further than it takes to see the thing. */
  reveal(thing) {
    const [node] = this.#nodesOf(thing);
    const part = this.#parts.get(node?.parent ?? thing);
    (node ? part.marks : part?.element)?.scrollIntoView({ block: "nearest" });
  }

  #nodesOf(thing) {
    if (thing?.kind === "node") return [thing];
    const nodesOf = (gang) =>
      gang[this.phase]?.pods.map((pod) => pod.node) ?? (gang === thing ? gang.reserved : []);
    return [...new Set(gangsOf(thing).flatMap(nodesOf))];
  }

  #flag(element, name) {
    element.classList.add(name);
    this.#marked.push(() => element.classList.remove(name));
  }

  /** Lights the domain's link, and the trunk from there up to its parent. */
  #cross(domain) {
    const { element } = this.#parts.get(domain);
    this.#flag(element, "crossed");
    for (let other = element.previousSibling; other; other = other.previousSibling)
      this.#flag(other, "passed");
  }

  #domain(domain, columns) {
    const level = this.layout.levelled && !domain.loose && html("span", {}, `${domain.level} `);
    const name =
      domain.parent &&
      button([level, domain.name], () => this.pick(domain), {
        class: "name",
        tabindex: -1,
        disabled: domain.loose ? "" : null,
        "aria-label": `${domain.level} ${domain.name}`,
        onpointermove: (event) => this.point(domain, null, event),
        onpointerleave: () => this.point(null),
      });
    const part = domain.children.length ? this.#branch(domain, name, columns) : this.#strip(domain, name);
    this.#parts.set(domain, part);
    return part.element;
  }

  #branch(domain, name, columns) {
    const [across, each] = split(domain, columns);
    const free =
      domain.gpus > 0 && `${number(freeGpus(domain.nodes, this.phase))} of ${number(domain.gpus)} free`;
    const children = domain.children.map((child) => this.#domain(child, each));
    const kind = domain.children[0].children.length ? "branches" : "strips";
    const element = html(
      "div",
      { class: domain.parent ? "domain branch" : "root" },
      name && html("div", { class: "heading" }, name, html("span", {}, free)),
      html("div", { class: kind, style: { "--across": across } }, children),
    );
    return { element };
  }

  #strip(strip, name) {
    const [cells, marks] = [svg("g", { class: "paint" }), svg("g")];
    const { width, height } = this.layout.sizes.get(strip);
    const picture = svg(
      "svg",
      {
        width,
        height,
        "aria-hidden": true,
        onclick: (event) => this.pick(this.#under(strip, event)[0]),
        onpointermove: (event) => this.point(...this.#under(strip, event), event),
      },
      cells,
      marks,
    );
    const draw = () => fill(cells, paint(strip, this.layout, this.phase));
    if (this.layout.screens <= MOST_SCREENS_AT_ONCE) draw();
    else {
      this.#unpainted.set(picture, draw);
      this.#nearing.observe(picture);
    }
    const first = this.layout.boxes.get(strip.nodes[0]);
    const style = { "--joint": `${first ? jointOf(first) : 0}px` };
    return {
      element: html("div", { class: strip.parent ? "domain strip" : "root", style }, name, picture),
      marks,
    };
  }

  /** A long map is painted as the reader scrolls: to name every node of 100,000 GPUs takes seconds. */
  #paintNear(entries) {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      this.#unpainted.get(target)?.();
      this.#nearing.unobserve(target);
    }
  }

  /** The node at the pointer, and the gang on the GPU there. */
  #under(strip, event) {
    const corner = event.currentTarget.getBoundingClientRect();
    const [x, y] = [event.clientX - corner.left, event.clientY - corner.top];
    const { boxes, zoom } = this.layout;
    const node = strip.nodes.findLast(
      (one) => boxes.get(one).x <= x + 1 && boxes.get(one).y - (zoom.caption ?? 1) <= y,
    );
    if (!node) return [null, null];
    const gpu = gpuAt(boxes.get(node), x, y);
    return [node, gpu < node.machine.gpus ? node.holders[this.phase][gpu]?.[0]?.gang : null];
  }
}
