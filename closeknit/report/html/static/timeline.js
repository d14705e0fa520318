// A lane for each job: a thin line while it waits, and a bar in the colour of its GPU type while it runs.

import { linear, MARGIN, plot, responsive } from "./chart.js";
import { fill, html, svg } from "./dom.js";
import { cut, widest } from "./measure.js";
import { counted, number } from "./words.js";

const HUES = 6;
const MOST_REFUSALS = 3;
const FONT = "12px";
const hours = (value) => `${number(Math.round(value * 100) / 100)} h`;

function refused(lane) {
  return lane.refusal ? `refused: ${lane.refusal}` : "never finished";
}

function about(lane) {
  const fate = lane.end === null ? refused(lane) : `took ${hours(lane.end - lane.arrival)}`;
  return `job ${lane.job}: ${counted(lane.gpus, "GPU")}, came at ${hours(lane.arrival)}, ${fate}`;
}

function drawn(standing, across, until, types) {
  const { lanes } = standing;
  const pitch = Math.max(4, Math.min(18, Math.floor(420 / lanes.length)));
  const named = lanes.map((_, at) => at).filter((at) => at % Math.ceil(22 / pitch) === 0);
  const marks = (x, y) => {
    const bar = (at, since, end, height, properties) =>
      svg("rect", {
        x: x(since),
        y: y(at) - height / 2,
        width: Math.max(0.6, x(end) - x(since)),
        height,
        ...properties,
      });
    const cross = (at, time) =>
      svg("path", { class: "refused", d: `M${x(time) - 4} ${y(at) - 4}l8 8m0-8l-8 8` });
    return lanes.map((lane, at) =>
      svg(
        "g",
        { class: "lane" },
        svg("title", {}, about(lane)),
        bar(at, lane.arrival, lane.end ?? until, pitch, { class: "reach" }),
        lane.refusal
          ? cross(at, lane.arrival)
          : bar(at, lane.arrival, lane.end ?? until, 1, { class: "waiting" }),
        lane.spans.map(([since, end, type, share]) =>
          bar(at, since, end, Math.ceil(pitch * 0.7), {
            class: `turn hue-${types.indexOf(type) % HUES}`,
            "fill-opacity": share,
          }),
        ),
      ),
    );
  };
  const height = MARGIN.top + MARGIN.bottom + pitch * lanes.length;
  const longest = widest(
    named.map((at) => lanes[at].job),
    FONT,
  );
  return responsive((width) => {
    const room = Math.min(longest, 0.4 * width);
    const up = {
      ticks: named,
      spell: (at) => cut(lanes[at].job, room, FONT),
      at: (at) => 1 - (at + 0.5) / lanes.length,
    };
    return plot({ width, height, label: `Jobs of ${standing.label}`, across, up, marks, left: room + 10 });
  });
}

function refusals({ lanes }) {
  const some = lanes.filter((lane) => lane.refusal).slice(0, MOST_REFUSALS);
  return some.map((lane) => html("p", { class: "bad" }, `× ${lane.job} is ${refused(lane)}`));
}

/** Up to two, on one time axis, each of a standing that the reader chooses. Those at `load` come first. */
export function timelines(all, load) {
  const standings = all
    .filter((one) => one.lanes?.length)
    .sort((a, b) => (b.load === load) - (a.load === load));
  if (!standings.length) return null;
  const used = new Set();
  for (const { lanes } of standings)
    for (const lane of lanes) for (const span of lane.spans) used.add(span[2]);
  const types = [...used].sort();
  const panes = standings.slice(0, 2).map((_, first) => ({
    choice: html(
      "select",
      { "aria-label": `${first ? "Second" : "First"} timeline`, onchange: () => show() },
      standings.map((one, at) =>
        html("option", { value: at, selected: at === first ? "" : null }, one.label),
      ),
    ),
    picture: html("div"),
  }));
  const show = () => {
    const chosen = panes.map(({ choice }) => standings[choice.value]);
    const lanes = chosen.flatMap((one) => one.lanes);
    const until = Math.max(...lanes.map((lane) => lane.end ?? lane.arrival));
    const across = linear("hours", Math.min(...lanes.map((lane) => lane.arrival)), until);
    for (const [at, { picture }] of panes.entries())
      fill(picture, drawn(chosen[at], across, until, types), refusals(chosen[at]));
  };
  show();
  const [{ lanes, jobs, seeds }] = standings;
  const which = lanes.length < jobs ? `${lanes.length} of ${counted(jobs, "job")}` : "a lane for each job";
  return html(
    "section",
    { id: "timeline" },
    html("h2", {}, "Timeline", html("small", {}, which, seeds > 1 && ", with the first seed")),
    html(
      "ul",
      { class: "keys" },
      types.map((type, at) => html("li", {}, html("i", { class: `hue-${at % HUES}` }), type)),
      html("li", {}, html("i", { class: "thin" }), "waiting"),
      standings.some((one) => one.lanes.some((lane) => lane.refusal)) &&
        html("li", {}, html("b", { class: "bad" }, "×"), "refused"),
      html("li", { class: "soft" }, "A pale bar runs part of the time."),
    ),
    html(
      "div",
      { class: "columns" },
      panes.map(({ choice, picture }) => html("div", {}, choice, picture)),
    ),
  );
}
