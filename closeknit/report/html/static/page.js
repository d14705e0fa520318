// The service's page: files and changes go to `POST /v1/whatif`, and the report draws its answer.

import { fault, fileList, progress, toolbar, welcome } from "./desk.js";
import { fill, html, pageData } from "./dom.js";
import { Editor } from "./editor.js";
import { askForGang } from "./gang-form.js";
import { Report } from "./report.js";
import { Refusal, Service } from "./service.js";
import { jsonFile, merged, sourceOf } from "./sources.js";

class Page {
  examples = pageData();
  sources = [];
  /** As `--levels`, for Kubernetes dumps. */
  levels = "";
  /** The answer on the screen, with the request that it answers. */
  shown = null;
  /** What the page is waiting for. */
  work = null;
  fault = null;
  #service = new Service();
  #retry = null;

  constructor(desk, main) {
    this.editor = new Editor(() => {
      this.report.explorer?.refresh();
      this.#draw();
    });
    this.report = new Report(main, this.editor);
    this.picker = html("input", {
      type: "file",
      multiple: "",
      hidden: "",
      onchange: () => this.take([...this.picker.files]),
    });
    this.parts = {
      files: html("div"),
      tools: html("div", { class: "toolbar" }),
      progress: html("div", { class: "progress", role: "status" }),
      fault: html("div", { class: "fault", role: "alert" }),
      warnings: html("div", { class: "warnings" }),
    };
    const { files, tools, warnings } = this.parts;
    const bar = html("div", { class: "desk" }, tools, this.parts.progress, this.parts.fault);
    fill(desk, this.picker, files, bar, warnings);
    new ResizeObserver(() => document.body.style.setProperty("--desk", `${bar.offsetHeight}px`)).observe(bar);
    this.#draw();
  }

  get stale() {
    return this.shown?.changes !== JSON.stringify(this.editor.changes);
  }

  choose() {
    this.picker.value = "";
    this.picker.click();
  }

  open(example) {
    this.#run("Loading the example", async (signal) => {
      const file = await this.#service.example(example.name, signal);
      this.#use([{ member: "round", file, label: example.title, example: true }]);
    });
  }

  take(files) {
    if (!files.length) return;
    this.#run("Reading", async () => {
      const sources = merged(this.sources, await Promise.all(files.map(sourceOf)));
      if (this.sources.some((one) => one.example && !sources.includes(one))) this.editor.changes = [];
      this.#use(sources);
    });
  }

  forget(source) {
    const left = this.sources.filter((other) => other !== source);
    if (left.length) this.#use(left);
    else this.reset();
  }

  reset() {
    this.editor.changes = [];
    Object.assign(this, { sources: [], levels: "", shown: null, fault: null });
    this.report.clear();
    this.cancel();
  }

  useLevels(levels) {
    this.levels = levels;
    this.#use(this.sources);
  }

  addGang() {
    askForGang(this.report.explorer.cluster, this.editor);
  }

  solve() {
    this.#run("Solving", async (signal) => {
      const [changes, scenarios] = [JSON.stringify(this.editor.changes), this.editor.scenarios()];
      const fields = this.sources.map(({ member, file }) => [member, file]);
      if (!fields.some(([member]) => member === "round"))
        throw new Refusal("These are only scenarios. Add the files of the cluster that they change.");
      if (scenarios) fields.push(["scenarios", jsonFile("your changes", scenarios)]);
      const request = { fields, levels: this.levels };
      const response = await this.#service.whatif(request, "page", signal);
      const { view, plans } = await response.json();
      const warnings = JSON.parse(response.headers.get("X-Warnings") ?? "[]");
      this.report.show(view, scenarios ? view.cases.length - 1 : undefined);
      this.shown = { request, changes, plans, warnings };
      scrollTo(0, 0);
    });
  }

  cancel() {
    this.work?.controller.abort();
    this.work = null;
    this.#draw();
  }

  useToken(token) {
    this.#service.token = token;
    this.#retry();
  }

  savePlan() {
    download(new File([this.shown.plans[this.report.position]], "plan.json"));
  }

  saveScenario() {
    download(jsonFile("scenario.json", this.editor.scenarios()));
  }

  /** The service counts work in place of time, so the same request gives the plans that are on the screen. */
  saveReport() {
    this.#run("Writing the report", async (signal) => {
      const response = await this.#service.whatif(this.shown.request, "html", signal);
      download(new File([await response.blob()], "report.html"));
    });
  }

  #use(sources) {
    Object.assign(this, { sources, shown: null });
    this.report.clear();
    this.solve();
  }

  /** One task at a time: a new one cancels the one before. */
  async #run(label, task) {
    this.work?.controller.abort();
    const work = { label, controller: new AbortController() };
    Object.assign(this, { work, fault: null });
    this.#retry = () => this.#run(label, task);
    this.#draw();
    try {
      await task(work.controller.signal);
    } catch (error) {
      if (work.controller.signal.aborted) return;
      this.fault = error;
      if (!(error instanceof Refusal)) throw error;
    } finally {
      if (this.work === work) this.cancel();
    }
  }

  #draw() {
    const { parts, sources } = this;
    const focused = parts.tools.contains(document.activeElement) && document.activeElement.textContent;
    document.body.classList.toggle("begun", sources.length > 0);
    fill(parts.files, sources.length ? fileList(this) : welcome(this));
    fill(parts.tools, sources.length > 0 && toolbar(this));
    fill(parts.progress, progress(this));
    fill(parts.fault, fault(this));
    fill(
      parts.warnings,
      this.shown?.warnings.map((text) => html("p", { class: "bad" }, `Warning: ${text}`)),
    );
    [...parts.tools.querySelectorAll("button")].find((one) => one.textContent === focused)?.focus();
  }
}

function download(file) {
  const href = URL.createObjectURL(file);
  html("a", { href, download: file.name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function acceptDrops(take) {
  const hasFiles = (event) => event.dataTransfer.types.includes("Files");
  const hover = (over) => document.body.classList.toggle("dropping", over);
  addEventListener("dragover", (event) => {
    if (hasFiles(event)) event.preventDefault();
    hover(hasFiles(event));
  });
  addEventListener("dragleave", (event) => hover(event.relatedTarget !== null && hasFiles(event)));
  addEventListener("drop", (event) => {
    if (hasFiles(event)) event.preventDefault();
    hover(false);
    take([...event.dataTransfer.files]);
  });
}

const page = new Page(document.getElementById("desk"), document.getElementById("report"));
acceptDrops((files) => page.take(files));
