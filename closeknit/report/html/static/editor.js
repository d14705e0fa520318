// Changes the selected scenario from the map.

import { above } from "./cluster.js";
import { button, html } from "./dom.js";
import { askQuestion } from "./questions.js";

export class Editor {
  #cluster = null;

  constructor(bench) {
    this.bench = bench;
  }

  get changes() {
    return this.bench.scenario?.changes ?? [];
  }

  add(change) {
    this.bench.edit([...this.changes, change]);
  }

  /** With the last addition go the changes to what it added. */
  remove(change) {
    const left = this.changes.filter((other) => other !== change);
    const { domains, nodes } = this.#cluster ?? { domains: [], nodes: [] };
    const gone = left.some(adds) ? [] : [...domains, ...nodes].filter((place) => place.added);
    this.bench.edit(left.filter((other) => !gone.some((place) => isAbout(other, place))));
  }

  submitted(name) {
    return this.changes.find((change) => change.field === "submit" && change.value.name === name);
  }

  /** Shows at once what the next solve will take out of service. */
  decorate(map) {
    this.#cluster = map.cluster;
    const outages = this.changes.filter(({ field }) => field === "drain" || field === "fail");
    const named = new Set(outages.map(({ value }) => value));
    const places = named.size ? [...map.cluster.domains, ...map.cluster.nodes] : [];
    map.strike(places.filter((place) => spellings(place).some((text) => named.has(text))));
  }

  actions(thing) {
    if (thing.kind === "queue") return null;
    const own = thing.kind === "gang" && this.submitted(thing.name);
    if (thing.added && !(thing.kind === "gang" ? own : this.changes.some(adds)))
      return html("p", { class: "soft" }, "It is gone with the next solve.");
    const toggle = (field, label) =>
      button(label, () => this.#toggle(field, thing), { "aria-pressed": !!this.#stated(field, thing) });
    const buttons =
      thing.kind === "gang"
        ? [own ? button("Withdraw", () => this.remove(own)) : toggle("finish", "Finish")]
        : [toggle("drain", "Drain"), toggle("fail", "Fail")];
    if (thing.wait)
      buttons.push(button("When does it start?", () => askQuestion(this.#cluster, this.bench, thing)));
    if (thing.kind === "domain" && !thing.children.length) {
      const change = () => ({ field: "add", value: { racks: 1, like: spellings(thing)[0] } });
      buttons.push(button(`Add another ${thing.level}`, () => this.add(change())));
    }
    return html("div", { class: "actions" }, buttons);
  }

  #stated(field, thing) {
    return this.changes.find((change) => change.field === field && spellings(thing).includes(change.value));
  }

  /** A place is drained or failed, and never both. */
  #toggle(field, thing) {
    const stated = this.#stated(field, thing);
    if (stated) return this.remove(stated);
    const opposite = this.#stated({ drain: "fail", fail: "drain" }[field], thing);
    const others = this.changes.filter((change) => change !== opposite);
    this.bench.edit([...others, { field, value: spellings(thing)[0] }]);
  }
}

function adds(change) {
  return change.field === "add";
}

function isAbout({ field, value }, place) {
  return (field === "drain" || field === "fail") && spellings(place).includes(value);
}

/** What a file may call it. The first is never ambiguous: a domain's level and whole path. */
function spellings(thing) {
  if (thing.kind !== "domain") return [thing.name];
  const path = [...above(thing), thing].map((domain) => domain.name);
  const endings = path.map((_, start) => path.slice(start).join("/"));
  return endings.flatMap((text) => [`${thing.levelInRound}=${text}`, text]);
}
