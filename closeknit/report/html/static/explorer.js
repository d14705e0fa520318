// The map with its tools and its inspector, and what is selected.

import { freeGpus, gangsOn, PHASES, when } from "./cluster.js";
import { button, fill, html } from "./dom.js";
import { keepingFocus } from "./focus.js";
import { fittingZoom, stripsOf, ZOOMS } from "./geometry.js";
import { inspect, overview } from "./inspector.js";
import { legend, patterns } from "./legend.js";
import { ClusterMap } from "./map.js";
import { searchBox } from "./search.js";
import { counted, number } from "./words.js";

export class Explorer {
  phase = "after";
  /** The phase that the reader chose. A gang that has no pods in it borrows the other while it is selected. */
  chosenPhase = "after";
  selected = null;
  /** `null` fits the cluster to the window. */
  zoom = null;
  #inspected = null;

  /** With an `editor`, the reader can change the cluster from the map. */
  constructor(cluster, editor) {
    Object.assign(this, { cluster, editor });
    this.map = new ClusterMap(
      cluster,
      (thing) => this.select(thing),
      (...at) => this.#point(...at),
    );
    this.map.element.addEventListener("keydown", (event) => this.#walk(event));
    this.phases = PHASES.map((phase) => button(phase, () => this.#change({ phase, chosenPhase: phase })));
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
      { class: "explorer", "aria-label": "Cluster" },
      html(
        "div",
        { class: "tools" },
        html("h2", {}, "Cluster", this.free),
        searchBox(cluster, (thing) => this.show(thing)),
        cluster.changed.length > 0 &&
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
    keepingFocus(() => this.map.draw(ZOOMS[zoom], this.phase));
    for (const [at, phase] of PHASES.entries()) this.phases[at].ariaPressed = phase === this.phase;
    this.zooms[0].ariaDisabled = zoom === 0;
    this.zooms[1].ariaDisabled = zoom === ZOOMS.length - 1;
    const { nodes, root } = this.cluster;
    fill(
      this.free,
      `${number(freeGpus(nodes, this.phase))} of ${counted(root.gpus, "GPU")} free${when(this.cluster, this.phase)}`,
    );
    this.refresh();
  }

  refresh() {
    const { selected, phase, editor } = this;
    const show = (thing) => (thing ? this.show(thing) : this.select(null));
    fill(this.legend, legend(this.cluster, phase, selected));
    this.map.mark(selected);
    editor?.decorate(this.map);
    this.panel.classList.toggle("open", selected !== null);
    const focused = this.panel.contains(document.activeElement);
    const content = selected
      ? inspect(selected, { phase, when: when(this.cluster, phase), select: show }, editor?.actions(selected))
      : overview(this.cluster, phase, show);
    const isNew = selected !== this.#inspected;
    this.#inspected = selected;
    keepingFocus(() => {
      fill(this.panel, content);
      if (focused && isNew)
        (selected ? this.panel.querySelector("h3") : this.map.element).focus({ preventScroll: true });
    });
  }

  select(thing) {
    this.selected = thing;
    const phase = this.#phaseOf(thing);
    if (phase === this.phase) this.refresh();
    else this.#change({ phase });
    this.panel.scrollTop = 0;
    fill(this.spoken, thing && this.#describe(thing).join(". "));
  }

  /** Selects it, and brings it into view. */
  show(thing) {
    this.select(thing);
    this.panel.firstChild.scrollIntoView({ block: "nearest" });
    this.map.reveal(thing);
  }

  /** From scenario to scenario, the reader keeps looking at the same thing. Call it before `draw`. */
  carryOver(from) {
    const key = (thing) => JSON.stringify([thing.kind, thing.level, thing.name, thing.parent?.name]);
    const wanted = from.selected && key(from.selected);
    const { gangs, queues, domains, nodes, changed } = this.cluster;
    this.selected =
      (wanted && [...gangs, ...queues, ...domains, ...nodes].find((one) => key(one) === wanted)) ?? null;
    Object.assign(this, { chosenPhase: changed.length ? from.chosenPhase : "after", zoom: from.zoom });
    this.phase = this.#phaseOf(this.selected);
  }

  #phaseOf(thing) {
    const other = PHASES.find((phase) => phase !== this.chosenPhase);
    return thing?.kind === "gang" && !thing[this.chosenPhase] && thing[other] ? other : this.chosenPhase;
  }

  #change(settings) {
    Object.assign(this, settings);
    this.draw();
    if (this.selected && "zoom" in settings) this.map.reveal(this.selected);
  }

  #describe(thing, pointed) {
    const title = `${thing.level ?? thing.kind} ${thing.name}`;
    if (thing.kind === "gang") return [title, thing.state];
    if (thing.kind === "queue") return [title, counted(thing.gangs.length, "gang")];
    const free = `${counted(freeGpus(thing.nodes ?? [thing], this.phase), "GPU")} free`;
    if (thing.kind === "domain") return [title, free];
    const gangs = pointed ? [pointed] : gangsOn([thing], this.phase);
    return [title, ...gangs.map((gang) => `gang ${gang.name}`), thing.closed ?? free];
  }

  #point(thing, gang, event) {
    this.tip.hidden = !thing || event.pointerType === "touch";
    if (!thing) return;
    fill(
      this.tip,
      this.#describe(thing, gang).map((line) => html("div", {}, line)),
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
