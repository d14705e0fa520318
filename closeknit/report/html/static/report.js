// Draws a view. The file, the page and notebooks all come through here.

import { headline, losses, queues, score, waiting } from "./answer.js";
import { clusterOf } from "./cluster.js";
import { colour } from "./colours.js";
import { fill, html, onResize } from "./dom.js";
import { Explorer } from "./explorer.js";
import { keepingFocus } from "./focus.js";
import { SideBySide } from "./scenarios.js";
import { counted } from "./words.js";

export class Report {
  #hues = new Map();
  #width = 0;

  /** `choose(position)` is called when the reader selects a scenario. */
  constructor(element, editor = null, choose = (position) => this.open(position)) {
    Object.assign(this, { element, editor, choose });
    onResize(element, () => this.#resized());
    addEventListener(
      "keydown",
      (event) => this.explorer && !event.target.closest?.("dialog") && this.#press(event),
    );
  }

  /** It opens on the first scenario, unless told otherwise. */
  show(view, position = Math.min(1, view.cases.length - 1)) {
    keepingFocus(() => {
      this.view = view;
      this.body = html("div");
      this.scenarios = view.comparison && new SideBySide(view, this.choose);
      fill(this.element, this.scenarios?.element, this.body);
      this.open(position);
    });
  }

  clear() {
    this.explorer = null;
    this.#hues.clear();
    fill(this.element);
    fill(document.getElementById("subject"));
  }

  open(position) {
    const cluster = clusterOf(this.view, this.view.cases[position]);
    colour(cluster, this.#hues);
    const explorer = new Explorer(cluster, this.editor);
    if (this.explorer) explorer.carryOver(this.explorer);
    Object.assign(this, { explorer, position });
    this.scenarios?.mark(position);
    const select = (thing) => explorer.show(thing);
    fill(document.getElementById("subject"), size(cluster));
    keepingFocus(() => {
      fill(
        this.body,
        headline(cluster, this.view.comparison ? "h2" : "h1", select),
        html("div", { class: "pair" }, score(cluster.answer), waiting(cluster, select)),
        explorer.element,
        html("div", { class: "pair" }, losses(cluster, select), queues(cluster, select)),
      );
      this.#width = this.element.clientWidth;
      explorer.draw();
    });
  }

  #press(event) {
    if (event.key === "Escape") this.explorer.select(null);
    if (event.key !== "/" || event.target.matches?.("input, select")) return;
    event.preventDefault();
    this.explorer.element.querySelector("input").focus();
  }

  #resized() {
    if (this.#width === this.element.clientWidth) return;
    this.#width = this.element.clientWidth;
    this.explorer?.draw();
  }
}

function size(cluster) {
  const levels = [...Map.groupBy(cluster.domains, (domain) => domain.level)].reverse();
  const domains = levels.map(([level, some]) => counted(some.length, level));
  return [counted(cluster.root.gpus, "GPU"), counted(cluster.nodes.length, "node"), ...domains].join(" · ");
}
