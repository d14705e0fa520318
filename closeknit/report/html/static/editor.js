// The changes that the reader makes on the map, which together are one scenario.

import { above } from "./cluster.js";
import { button, html } from "./dom.js";

const LONGEST_NAME = 60;

export class Editor {
  /** Each has a `field` of a scenario, a `value` to list there, and a `label`. */
  changes = [];

  constructor(onchange) {
    this.onchange = onchange;
  }

  /** As a scenario file, or `null` if nothing is changed. */
  scenarios() {
    if (!this.changes.length) return null;
    const name = [...this.changes.map((change) => change.label).join(", ")];
    const scenario = { name: name.slice(0, LONGEST_NAME).join("") + (name.length > LONGEST_NAME ? "…" : "") };
    for (const { field, value } of this.changes) scenario[field] = [...(scenario[field] ?? []), value];
    return { version: 1, scenarios: [scenario] };
  }

  add(change) {
    this.changes.push(change);
    this.onchange();
  }

  remove(change) {
    this.changes = this.changes.filter((other) => other !== change);
    this.onchange();
  }

  submitted(name) {
    return this.changes.find((change) => change.field === "submit" && change.value.name === name);
  }

  clicked(thing) {
    if (isLeaf(thing)) this.#toggle("drain", thing);
  }

  hint(thing) {
    return isLeaf(thing) && (this.#stated("drain", thing) ? "Click to keep it" : "Click to drain it");
  }

  /** Shows at once what the next solve will take out of service. */
  decorate(map) {
    const out = (place) => this.#stated("drain", place) || this.#stated("fail", place);
    const { domains, nodes } = map.cluster;
    map.strike(this.changes.length ? [...domains, ...nodes].filter(out) : []);
  }

  actions(thing) {
    const toggle = (field, label) =>
      button(label, () => this.#toggle(field, thing), { "aria-pressed": !!this.#stated(field, thing) });
    const own = thing.kind === "gang" && this.submitted(thing.name);
    const buttons =
      thing.kind === "gang"
        ? [own ? button("Withdraw", () => this.remove(own)) : toggle("finish", "Finish")]
        : [toggle("drain", "Drain"), toggle("fail", "Fail")];
    if (isLeaf(thing)) buttons.push(button(`Add another ${thing.level}`, () => this.add(rackLike(thing))));
    return html("div", { class: "actions" }, buttons);
  }

  #stated(field, thing) {
    const value = reference(thing);
    return this.changes.find((change) => change.field === field && change.value === value);
  }

  /** A place is drained or failed, and never both. */
  #toggle(field, thing) {
    const stated = this.#stated(field, thing);
    if (stated) return this.remove(stated);
    const opposite = this.#stated({ drain: "fail", fail: "drain" }[field], thing);
    this.changes = this.changes.filter((change) => change !== opposite);
    this.add({ field, value: reference(thing), label: `${field} ${thing.name}` });
  }
}

function isLeaf(thing) {
  return thing?.kind === "domain" && !thing.children.length;
}

/** A domain goes by its level and whole path, because its own name may be a node's or another domain's too. */
function reference(thing) {
  if (thing.kind !== "domain") return thing.name;
  return `${thing.levelInRound}=${[...above(thing), thing].map((domain) => domain.name).join("/")}`;
}

function rackLike(leaf) {
  const parent = above(leaf).at(-1);
  const value = {
    racks: 1,
    nodes: leaf.nodes.length,
    like: leaf.nodes[0].name,
    in: parent && reference(parent),
  };
  return { field: "add", value, label: `add another ${leaf.level} like ${leaf.name}` };
}
