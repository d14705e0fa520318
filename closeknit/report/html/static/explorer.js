// The map with its tools and its inspector, and what is selected.

import { freeGpus, gangsOn, PHASES } from "./cluster.js";
import { button, fill, html } from "./dom.js";
import { fittingZoom, stripsOf, ZOOMS } from "./geometry.js";
import { inspect, overview } from "./inspector.js";
import { legend, patterns } from "./legend.js";
import { ClusterMap } from "./map.js";
import { searchBox } from "./search.js";
import { counted, number } from "./words.js";

export class Explorer {
  phase = "after";
  selected = null;
  /** `null` fits the cluster to the window. */
  zoom = null;

  /** With an `editor`, the reader can change the cluster from the map. */
  constructor(cluster, editor) {
    Object.assign(this, { cluster, editor });
    this.map = new ClusterMap(
      cluster,
      (thing) => this.#click(thing),
      (...at) => this.#point(...at),
    );
    this.map.element.addEventListener("keydown", (event) => this.#walk(event));
    this.phases = PHASES.map((phase) => button(phase, () => this.#change({ phase })));
    this.zooms = [
      button("−", () => this.#change({ zoom: this.#shownZoom - 1 }), { "aria-label": "Zoom out" }),
      button("+", () => this.#change({ zoom: this.#shownZoom + 1 }), { "aria-label": "Zoom in" }),
    ];
    this.free = html("small");
    this.legend = html("ul", { class: "legend", "aria-label": "Key" });
    this.panel = html("aside", { class: "inspector", "aria-label": "Details" });
    this.spoken = html("p", { class: "unseen", role: "status" });
    this.tip = html("div", { class: "tip", hidden: "", "aria-hidden": true });
    this.element = html(
      "section",
      {
        class: "explorer",
        "aria-label": "Cluster",
        onkeydown: (event) => event.key === "Escape" && this.select(null),
      },
      html(
        "div",
        { class: "tools" },
        html("h2", {}, "Cluster", this.free),
        searchBox(cluster, (thing) => this.show(thing)),
        html(
          "div",
          { class: "segments", role: "group", "aria-label": "Before or after the plan" },
          this.phases,
        ),
        html("div", { class: "segments" }, this.zooms),
      ),
      html("div", { class: "chart" }, this.legend, this.map.element),
      [this.panel, this.spoken, this.tip, patterns()],
    );
  }

  get #shownZoom() {
    return ZOOMS.indexOf(this.map.layout.zoom);
  }

  /** Call it once the element is in the page, and whenever its width changes. */
  draw() {
    const zoom = this.zoom ?? fittingZoom(this.cluster, this.map.element.clientWidth);
    this.map.draw(ZOOMS[zoom], this.phase);
    for (const [at, phase] of PHASES.entries()) this.phases[at].ariaPressed = phase === this.phase;
    this.zooms[0].disabled = zoom === 0;
    this.zooms[1].disabled = zoom === ZOOMS.length - 1;
    const { nodes, root } = this.cluster;
    fill(
      this.free,
      `${number(freeGpus(nodes, this.phase))} of ${counted(root.gpus, "GPU")} free ${this.phase} the plan`,
    );
    this.refresh();
  }

  refresh() {
    const { selected, phase, editor } = this;
    const show = (thing) => (thing ? this.show(thing) : this.select(null));
    const focused = this.panel.contains(document.activeElement);
    fill(this.legend, legend(this.cluster, phase, selected));
    this.map.mark(selected);
    editor?.decorate(this.map);
    this.panel.classList.toggle("open", selected !== null);
    fill(
      this.panel,
      selected
        ? inspect(selected, phase, show, editor?.actions(selected))
        : overview(this.cluster, phase, show),
    );
    if (focused)
      (selected ? this.panel.querySelector("h3") : this.map.element).focus({ preventScroll: true });
  }

  select(thing) {
    this.selected = thing;
    this.refresh();
    this.panel.scrollTop = 0;
    fill(this.spoken, thing && this.#describe(thing).join(". "));
  }

  /** Selects it, and brings it into view: a gang in the phase in which it has pods. */
  show(thing) {
    const other = PHASES.find((phase) => phase !== this.phase);
    if (thing.kind === "gang" && !thing[this.phase] && thing[other]) this.#change({ phase: other });
    this.select(thing);
    this.panel.firstChild.scrollIntoView({ block: "nearest" });
    this.map.reveal(thing);
  }

  #change(settings) {
    Object.assign(this, settings);
    this.draw();
    if (this.selected && "zoom" in settings) this.map.reveal(this.selected);
  }

  #click(thing) {
    this.editor?.clicked(thing);
    this.select(thing);
  }

  #describe(thing, pointed) {
    const title = `${thing.level ?? thing.kind} ${thing.name}`;
    if (thing.kind === "gang") return [title, thing.state];
    const free = `${counted(freeGpus(thing.nodes ?? [thing], this.phase), "GPU")} free`;
    if (thing.kind === "domain") return [title, free];
    const gangs = pointed ? [pointed] : gangsOn([thing], this.phase);
    return [title, ...gangs.map((gang) => `gang ${gang.name}`), thing.closed ?? free];
  }

  #point(thing, gang, event) {
    this.tip.hidden = !thing || event.pointerType === "touch";
    if (!thing) return;
    const lines = [...this.#describe(thing, gang), this.editor?.hint(thing)];
    fill(
      this.tip,
      lines.map((line) => line && html("div", {}, line)),
    );
    this.tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - this.tip.offsetWidth - 20))}px`;
    this.tip.style.top = `${Math.min(event.clientY + 16, innerHeight - this.tip.offsetHeight)}px`;
  }

  /** Left and right go along the nodes, up and down from strip to strip. */
  #walk(event) {
    const step = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
    const { nodes, root } = this.cluster;
    if (!step || !nodes.length || event.altKey || event.metaKey) return;
    event.preventDefault();
    const from = this.selected;
    if (from?.kind !== "node")
      return this.show(from?.nodes?.[0] ?? from?.[this.phase]?.pods[0].node ?? nodes[0]);
    const strips = stripsOf(root);
    const beside = (strips[strips.indexOf(from.parent) + step[1]] ?? from.parent).nodes;
    const next = step[0]
      ? nodes[nodes.indexOf(from) + step[0]]
      : (beside[from.parent.nodes.indexOf(from)] ?? beside.at(-1));
    this.show(next ?? from);
  }
}
