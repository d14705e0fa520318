// The planner's questions, asked of the selected scenario.

import { briefView } from "./brief.js";
import { fieldsOf } from "./comparing.js";
import { button, html } from "./dom.js";
import { keepingFocus } from "./focus.js";
import { Form } from "./form.js";
import { download } from "./sources.js";

const ANY = { name: "moveAny", label: "Take every running gang to be movable", type: "checkbox", wide: true };
const trace = (hint) => ({ name: "trace", label: "Trace", type: "file", hint, wide: true });

/** Each question's words and fields, given the cluster and the waiting gang that the reader has in mind. */
function questionsAbout(cluster, chosen) {
  const waiting = [...cluster.waits, ...cluster.changed.filter(({ state }) => state === "starts")].map(
    ({ name }) => [name, name],
  );
  const gang = (...more) => ({
    name: "gang",
    label: "Gang",
    options: [...more, ...waiting],
    value: chosen?.name,
    wide: true,
  });
  const most = cluster.nodes.reduce((count, node) => Math.max(count, node.machine.gpus), 1);
  const units = ["node", "island", ...cluster.levels.toReversed()].map((unit) => [unit, unit]);
  const optional = trace("Past jobs, as CSV or from sacct, tell what is still to come. It may be left out.");
  return {
    when: ["When does it start?", gang(["", "all that wait"]), optional],
    moves: ["Which moves would start it?", gang(), ANY],
    nodes: ["How many more nodes would start it?", gang()],
    largest: [
      "What is the largest gang that fits?",
      { name: "gpus", label: "GPUs in each pod", value: most },
    ],
    defrag: [
      "Which moves free the most?",
      { name: "unit", label: "Free whole", options: units },
      { name: "budget", label: "GPUs to move", hint: "at most. By default, the move budget" },
      ANY,
    ],
    misplaced: ["Who is badly placed?", ANY],
    failure: ["Which failure would hurt most?"],
    drain: [
      "Which nodes are cheapest to drain?",
      { name: "count", label: "How many", value: 1 },
      { name: "among", label: "Among", hint: "a range or a switch. By default, all" },
    ],
    maintenance: [
      "What does maintenance cost, and when is it cheapest?",
      { name: "nodes", label: "Nodes", hint: "a range or a switch", wide: true },
      { name: "duration", label: "For", value: "4h" },
      { name: "at", label: "From", hint: "such as 36h, or Tuesday 08:00" },
      optional,
    ],
    capacity: ["What would the scenarios buy over time?", optional],
    savings: ["What would we have saved?", trace("Past jobs with their starts, as CSV or from sacct.")],
  };
}

/** With a waiting `gang`, it asks at once when that starts. */
export function askQuestion(cluster, bench, gang = null) {
  const questions = questionsAbout(cluster, gang);
  const { work, scenario, service, names } = bench;
  const title = `Ask about ${scenario ? `“${names.get(scenario.id)}”` : "today"}`;
  const form = new Form(title, "Ask", async ({ trace, ...query }, signal) => {
    const scenarios = query.question === "capacity" ? work.scenarios : [scenario].filter(Boolean);
    const fields = [...fieldsOf(work, scenarios), ...(trace?.name ? [["trace", trace]] : [])];
    const response = await service.post("page/ask", { ...query, levels: work.levels }, fields, signal);
    const { brief, report } = await response.json();
    const save = () => download(new File([report], `${query.question}.html`));
    return [briefView(brief), html("p", {}, button("Download this answer", save))];
  });
  const options = Object.entries(questions).map(([key, [words]]) => [key, words]);
  const show = (value) => {
    const onchange = ({ target }) => keepingFocus(() => show(target.value));
    form.show([
      { name: "question", label: "Question", options, value, onchange, wide: true },
      ...questions[value].slice(1),
    ]);
  };
  show("when");
  if (gang) form.form.requestSubmit();
}
