// The page's own controls: where to begin, the files and changes in hand, and what went wrong.

import { labelOf } from "./changes.js";
import { button, html, link } from "./dom.js";
import { Form } from "./form.js";
import { askForGang } from "./gang-form.js";
import { askQuestion } from "./questions.js";
import { Refusal } from "./service.js";
import { counted } from "./words.js";

const MOST_FILES = 6;
const LONGEST_NAME = 200;

export function welcome(page) {
  const card = (example) =>
    button([html("b", {}, example.title), html("span", {}, example.about)], () => page.bench.open(example));
  return html(
    "section",
    { class: "welcome", "aria-label": "Begin" },
    html("h1", {}, "What if?"),
    html(
      "p",
      { class: "soft" },
      "See what starts on your cluster. Then drain a leaf or add a gang, and compare.",
    ),
    html(
      "div",
      { class: "dropzone" },
      html("b", {}, "Drop your files here"),
      html(
        "p",
        { class: "soft" },
        "Whatever the command line reads: rounds, cluster dumps, topologies and scenarios.",
      ),
      button("Choose files", () => page.choose(), { class: "primary" }),
    ),
    page.bench.pending.length > 0 && levelsForm(page.bench),
    html("h2", {}, "Or begin with an example"),
    html("div", { class: "examples" }, page.examples.map(card)),
  );
}

export function fileList(page) {
  const { bench } = page;
  const { sources } = bench.work;
  const many = sources.length > MOST_FILES;
  const tags = sources.map((source) => tag(source.label, () => bench.forget(source)));
  return html(
    "div",
    { class: "files", role: "group", "aria-label": "Files" },
    many ? html("details", {}, html("summary", {}, counted(sources.length, "file")), tags) : tags,
    link("Add files", () => page.choose()),
    link("Start over", () => bench.reset()),
    !sources.some((source) => source.example) && levelsForm(bench),
  );
}

function levelsForm(bench) {
  const input = html("input", {
    value: bench.work.levels,
    placeholder: "Kubernetes node labels, widest first, between commas",
  });
  const onsubmit = (event) => {
    event.preventDefault();
    bench.useLevels(input.value.trim());
  };
  return html(
    "form",
    { class: "levels", onsubmit },
    html("label", {}, "Levels", input),
    html("button", {}, "Apply"),
  );
}

export function toolbar(page, begun) {
  const { bench, editor, report } = page;
  const { answer, task } = bench;
  if (!begun) return (bench.canStep(-1) || bench.canStep(1)) && steps(bench);
  const level = answer && report.explorer.cluster.nouns.at(-1);
  const hint = `Select a ${level ? `${level}, a ` : ""}node or a gang to change it.`;
  const tags = editor.changes.map((change) => tag(labelOf(change), () => editor.remove(change)));
  return [
    scenarios(bench),
    steps(bench),
    html(
      "div",
      { class: "actions", role: "group", "aria-label": "Download" },
      html("span", { class: "soft" }, "Download"),
      html(
        "div",
        { class: "segments" },
        button("Plan", () => page.savePlan(), able(answer)),
        button("Scenarios", () => page.saveScenarios(), able(bench.work.scenarios.length)),
        button("Report", () => page.saveReport(), able(answer && !task)),
      ),
    ),
    html(
      "div",
      { class: "changes", role: "group", "aria-label": "Changes" },
      tags.length
        ? tags
        : answer && html("span", { class: "soft" }, hint, !bench.scenario && " That begins a scenario."),
      answer && bench.stale && !task && html("span", { class: "bad" }, "Not solved yet"),
    ),
    html(
      "div",
      { class: "actions" },
      button("Ask", () => askQuestion(report.explorer.cluster, bench), able(answer)),
      button("Add a gang", () => askForGang(report.explorer.cluster, editor, bench.service), able(answer)),
      button("Solve again", () => bench.solve(), {
        class: bench.stale ? "primary" : null,
        ...able(bench.work.sources.length),
      }),
    ),
  ];
}

function scenarios(bench) {
  const { scenario, names, work } = bench;
  const option = (id, name) =>
    html("option", { value: id ?? "", selected: id === work.selected ? "" : null }, name);
  const select = html(
    "select",
    { "aria-label": "Selected scenario", onchange: () => bench.select(Number(select.value) || null) },
    option(null, "today"),
    work.scenarios.map(({ id }) => option(id, names.get(id))),
  );
  const others = (own) => ["today", ...work.scenarios.filter((one) => one !== own).map(({ name }) => name)];
  const begin = (title, changes) => () =>
    askForName(title, "", others(), (name) => bench.begin(name, changes));
  const rename = () =>
    askForName("Rename the scenario", scenario.name, others(scenario), (name) => bench.rename(name));
  return html(
    "div",
    { class: "actions choice" },
    html("span", { class: "soft" }, "Scenario"),
    select,
    html(
      "div",
      { class: "segments" },
      button("New", begin("A new scenario", [])),
      button("Copy", begin("Go on from a copy", scenario?.changes), able(scenario)),
      button("Rename", rename, able(scenario)),
      button("Delete", () => bench.discard(), able(scenario)),
    ),
  );
}

function askForName(title, value, taken, use) {
  const form = new Form(title, "Save", ({ name }) => {
    if (taken.includes(name)) throw new Refusal("there is already a scenario of this name", { path: "name" });
    if (name.length > LONGEST_NAME)
      throw new Refusal(`has more than ${LONGEST_NAME} characters`, { path: "name" });
    use(name || null);
  });
  form.show([
    { name: "name", label: "Name", value, hint: "Without one, it is called by its changes.", wide: true },
  ]);
}

function steps(bench) {
  const step = (label, by) => button(label, () => bench.step(by), able(bench.canStep(by)));
  return html("div", { class: "segments" }, step("Undo", -1), step("Redo", 1));
}

export function progress(bench) {
  const { task } = bench;
  return (
    task && [task.label, html("progress", { "aria-label": task.label }), link("Cancel", () => bench.cancel())]
  );
}

export function fault(bench) {
  const { fault, work, answer, stale } = bench;
  if (fault?.status === 401) return tokenForm(bench);
  if (fault) return [fault.message, " ", link("Dismiss", () => bench.cancel())];
  if (work.scenarios.length && !work.sources.length)
    return "These are only scenarios. Add the files of the cluster that they change.";
  return !stale && answer.faults.get(work.selected);
}

function tokenForm(bench) {
  const input = html("input", { type: "password", required: "", pattern: "[ -~]+", autocomplete: "off" });
  const onsubmit = (event) => {
    event.preventDefault();
    bench.useToken(input.value.trim());
  };
  return html(
    "form",
    { class: "actions", onsubmit },
    html("label", {}, `${bench.fault.message} `, input),
    html("button", {}, "Use it"),
  );
}

export function warnings({ bench: { answer, work }, isKept }) {
  const unsolved = work.scenarios
    .filter(({ id }) => id !== work.selected)
    .map(({ id }) => answer?.faults.get(id));
  const texts = [
    ...(answer?.warnings.map((text) => `Warning: ${text}`) ?? []),
    ...unsolved,
    !isKept && "The browser has no room to keep these files. After a reload, drop them in again.",
  ];
  return texts.filter(Boolean).map((text) => html("p", { class: "bad" }, text));
}

function able(condition) {
  return { "aria-disabled": condition ? null : true };
}

function tag(label, remove) {
  return html("span", { class: "tag" }, label, button("×", remove, { "aria-label": `Remove ${label}` }));
}
