// Draws a view. The file, the page and notebooks all come through here.

import { displaced, headline, queues, score, waiting } from "./answer.js";
import { clusterOf } from "./cluster.js";
import { colour } from "./colours.js";
import { fill, html } from "./dom.js";
import { Explorer } from "./explorer.js";
import { sideBySide } from "./scenarios.js";
import { counted } from "./words.js";

export class Report {
  #hues = new Map();
  #width = 0;

  constructor(element, editor = null) {
    Object.assign(this, { element, editor });
    // Drawing changes the height, which an observer may not do in its own turn.
    new ResizeObserver(() => requestAnimationFrame(() => this.#resized())).observe(element);
    addEventListener("keydown", (event) => {
      if (event.key !== "/" || event.target.matches("input, select") || !this.explorer) return;
      event.preventDefault();
      this.explorer.element.querySelector("input").focus();
    });
  }

  /** It opens on the first scenario, unless told otherwise. */
  show(view, position = Math.min(1, view.cases.length - 1)) {
    this.view = view;
    this.body = html("div");
    fill(this.element, view.comparison && sideBySide(view, (at) => this.#open(at)), this.body);
    this.#open(position);
  }

  clear() {
    this.explorer = null;
    this.#hues.clear();
    fill(this.element);
    fill(document.getElementById("subject"));
  }

  #open(position) {
    const cluster = clusterOf(this.view, this.view.cases[position]);
    colour(cluster, this.#hues);
    const explorer = new Explorer(cluster, this.editor);
    if (this.explorer) carryOver(this.explorer, explorer);
    Object.assign(this, { explorer, position });
    for (const row of this.element.querySelectorAll("[data-case]"))
      row.ariaCurrent = Number(row.dataset.case) === position;
    const select = (gang) => explorer.show(gang);
    fill(document.getElementById("subject"), size(cluster));
    fill(
      this.body,
      headline(cluster, this.view.comparison ? "h2" : "h1", select),
      html("div", { class: "pair" }, score(cluster.answer), waiting(cluster, select)),
      explorer.element,
      html("div", { class: "pair" }, displaced(cluster, select), queues(cluster)),
    );
    this.#width = this.element.clientWidth;
    explorer.draw();
  }

  #resized() {
    if (this.#width === this.element.clientWidth) return;
    this.#width = this.element.clientWidth;
    this.explorer?.draw();
  }
}

/** From scenario to scenario, the reader keeps looking at the same thing. */
function carryOver(from, to) {
  const key = (thing) => thing && JSON.stringify([thing.kind, thing.level, thing.name, thing.parent?.name]);
  const wanted = key(from.selected);
  const { gangs, domains, nodes } = to.cluster;
  to.selected = (wanted && [...gangs, ...domains, ...nodes].find((thing) => key(thing) === wanted)) ?? null;
  Object.assign(to, { phase: from.phase, zoom: from.zoom });
}

function size(cluster) {
  const levels = [...Map.groupBy(cluster.domains, (domain) => domain.level)].reverse();
  const domains = levels.map(([level, some]) => counted(some.length, level));
  return [counted(cluster.root.gpus, "GPU"), counted(cluster.nodes.length, "node"), ...domains].join(" · ");
}
