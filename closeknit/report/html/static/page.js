// The service's page: the workbench's controls above the report of its answer.

import { fault, fileList, progress, toolbar, warnings, welcome } from "./desk.js";
import { fill, html, pageData } from "./dom.js";
import { Editor } from "./editor.js";
import { keepingFocus } from "./focus.js";
import { Report } from "./report.js";
import { jsonFile, Service } from "./service.js";
import { download, keep, kept } from "./sources.js";
import { NO_WORK, savedForm } from "./work.js";
import { Workbench } from "./workbench.js";

class Page {
  examples = pageData();
  /** The work would outlive a reload. */
  isKept = true;
  #drawn = { work: NO_WORK, answer: null, files: [] };

  constructor(desk, main) {
    this.bench = new Workbench(new Service(), () => keepingFocus(() => this.#draw()));
    this.editor = new Editor(this.bench);
    this.report = new Report(main, this.editor, (at) =>
      this.bench.select(this.bench.answer.ids[at - 1] ?? null),
    );
    this.picker = html("input", {
      type: "file",
      multiple: "",
      hidden: "",
      onchange: () => {
        this.take([...this.picker.files]);
        this.picker.value = "";
      },
    });
    this.parts = {
      files: html("div"),
      tools: html("div", { class: "toolbar" }),
      progress: html("div", { class: "progress", role: "status" }),
      fault: html("div", { class: "fault", role: "alert" }),
      warnings: html("div", { class: "warnings" }),
    };
    const { parts } = this;
    const bar = html("div", { class: "desk" }, parts.tools, parts.progress, parts.fault);
    fill(desk, this.picker, parts.files, bar, parts.warnings);
    new ResizeObserver(() => document.body.style.setProperty("--desk", `${bar.offsetHeight}px`)).observe(bar);
    this.#draw();
  }

  choose() {
    this.picker.click();
  }

  take(files) {
    if (files.length) this.bench.take(files);
  }

  savePlan() {
    download(new File([this.bench.answer.plans[this.report.position]], "plan.json"));
  }

  saveScenarios() {
    download(jsonFile("scenarios.json", savedForm(this.bench.work, this.bench.names)));
  }

  /** The service counts work in place of time, so the same request gives the plans that are on the screen. */
  saveReport() {
    const { service, answer } = this.bench;
    this.bench.run("Writing the report", async (signal) => {
      const query = { output: "html", levels: answer.work.levels };
      const response = await service.post("v1/whatif", query, answer.fields, signal);
      download(new File([await response.blob()], "report.html"));
    });
  }

  #draw() {
    const { parts, bench } = this;
    const { work, answer } = bench;
    const begun = work.sources.length + work.scenarios.length > 0;
    if (work !== this.#drawn.work) this.isKept = keep(work);
    document.body.classList.toggle("begun", begun);
    this.#drawReport();
    // Drawn again only when it must be, so that levels which are refused stay to be mended.
    const files = [work.sources, work.levels, begun, !begun && bench.pending.length > 0];
    if (files.some((fact, at) => fact !== this.#drawn.files[at]))
      fill(parts.files, begun ? fileList(this) : welcome(this));
    fill(parts.tools, toolbar(this, begun));
    fill(parts.progress, progress(bench));
    fill(parts.fault, fault(bench));
    fill(parts.warnings, warnings(this));
    parts.fault.querySelector("input")?.focus();
    this.#drawn = { work, answer, files };
  }

  #drawReport() {
    const { report, bench } = this;
    const [answer, earlier] = [bench.answer, this.#drawn.answer];
    if (answer?.work.sources !== earlier?.work.sources) report.clear();
    if (!answer) return;
    if (answer !== earlier) {
      report.show(answer.view, bench.position);
      scrollTo(0, 0);
    } else if (bench.position !== report.position) report.open(bench.position);
    else report.explorer.refresh();
  }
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
addEventListener("keydown", (event) => {
  const isUndo = event.key?.toLowerCase() === "z" && (event.ctrlKey || event.metaKey);
  if (isUndo && !event.target.closest("input, dialog")) page.bench.step(event.shiftKey ? 1 : -1);
});
kept().then((work) => work && page.bench.work === NO_WORK && page.bench.resume(work));
