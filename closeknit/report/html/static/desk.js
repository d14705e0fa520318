// The page's own controls: where to begin, the files and changes in hand, and what went wrong.

import { button, html, link } from "./dom.js";
import { counted } from "./words.js";

const MOST_FILES = 6;

export function welcome(page) {
  const card = (example) =>
    button([html("b", {}, example.title), html("span", {}, example.about)], () => page.open(example));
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
    html("h2", {}, "Or begin with an example"),
    html("div", { class: "examples" }, page.examples.map(card)),
  );
}

export function fileList(page) {
  const { sources } = page;
  const many = sources.length > MOST_FILES;
  const tags = sources.map((source) => tag(source.label, () => page.forget(source)));
  return html(
    "div",
    { class: "files", role: "group", "aria-label": "Files" },
    many ? html("details", {}, html("summary", {}, counted(sources.length, "file")), tags) : tags,
    link("Add files", () => page.choose()),
    link("Start over", () => page.reset()),
    !sources.some((source) => source.example) && levelsForm(page),
  );
}

function levelsForm(page) {
  const input = html("input", {
    value: page.levels,
    placeholder: "Kubernetes node labels, widest first, between commas",
  });
  const onsubmit = (event) => {
    event.preventDefault();
    page.useLevels(input.value.trim());
  };
  return html(
    "form",
    { class: "levels", onsubmit },
    html("label", {}, "Levels", input),
    html("button", {}, "Apply"),
  );
}

export function toolbar(page) {
  const { editor, shown, work } = page;
  const cluster = shown && page.report.explorer.cluster;
  const level = cluster?.nouns.at(-1);
  const hint = `${level ? `Click any ${level}'s name to drain it, or select` : "Select"} a node or a gang to change it.`;
  const tags = editor.changes.map((change) => tag(change.label, () => editor.remove(change)));
  const able = (condition) => ({ disabled: condition ? null : "" });
  return [
    html(
      "div",
      { class: "changes", role: "group", "aria-label": "Changes" },
      tags.length ? tags : shown && html("span", { class: "soft" }, hint),
      shown && page.stale && !work && html("span", { class: "bad" }, "Not solved yet"),
    ),
    html(
      "div",
      { class: "actions" },
      button("Add a gang", () => page.addGang(), able(shown)),
      button("Solve again", () => page.solve(), { class: page.stale ? "primary" : null }),
    ),
    html(
      "div",
      { class: "actions", role: "group", "aria-label": "Download" },
      html("span", { class: "soft" }, "Download"),
      html(
        "div",
        { class: "segments" },
        button("Plan", () => page.savePlan(), able(shown)),
        button("Scenario", () => page.saveScenario(), able(tags.length)),
        button("Report", () => page.saveReport(), able(shown && !work)),
      ),
    ),
  ];
}

export function progress(page) {
  const { work } = page;
  return (
    work && [work.label, html("progress", { "aria-label": work.label }), link("Cancel", () => page.cancel())]
  );
}

export function fault(page) {
  if (page.fault?.status !== 401) return page.fault?.message;
  const input = html("input", { type: "password", required: "", pattern: "[ -~]+", autocomplete: "off" });
  const onsubmit = (event) => {
    event.preventDefault();
    page.useToken(input.value.trim());
  };
  return html(
    "form",
    { class: "actions", onsubmit },
    html("label", {}, "The service wants its token: ", input),
    html("button", {}, "Use it"),
  );
}

function tag(label, remove) {
  return html("span", { class: "tag" }, label, button("×", remove, { "aria-label": `Remove ${label}` }));
}
