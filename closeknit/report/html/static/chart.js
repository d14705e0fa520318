// Axes, and lines on them. A chart is drawn at the width that it has, so its text keeps its size.

import { fill, html, onResize, svg } from "./dom.js";
import { number } from "./words.js";

export const MARGIN = { left: 48, right: 16, top: 10, bottom: 38 };

/** A figure whose `draw(width)` is called again whenever that changes. */
export function responsive(draw) {
  const holder = html("div", { class: "chart" });
  return onResize(holder, (width) => fill(holder, draw(width)));
}

/** `at` gives the share of the axis at which a value lies. */
export function linear(title, least, most, spell = number) {
  const span = most - least || 1;
  const power = 10 ** Math.floor(Math.log10(span / 5));
  const step = power * [1, 2, 5, 10].find((times) => span / (power * times) <= 6);
  const ticks = [];
  for (let tick = Math.ceil(least / step); tick * step <= most + step / 1e6; tick++) ticks.push(tick * step);
  return { title, ticks, spell, at: (value) => (value - least) / span };
}

export function logarithmic(title, least, most) {
  const [low, high] = [Math.log10(Math.max(least, 0.01) / 1.2), Math.log10(Math.max(most, 0.02) * 1.2)];
  if (high - low < 1) return linear(title, 0, most);
  const ticks = [];
  for (let power = Math.floor(low); power <= high; power++)
    for (const times of high - low > 3 ? [1] : [1, 3]) ticks.push(times * 10 ** power);
  const at = (value) => (Math.log10(Math.max(value, 0.01)) - low) / (high - low);
  return { title, ticks: ticks.filter((tick) => tick >= 10 ** low && at(tick) <= 1), spell: number, at };
}

export function categories(title, names) {
  const at = (position) => (position + 0.5) / names.length;
  const ticks = [...names.keys()].filter((position) => position % Math.ceil(names.length / 10) === 0);
  return { title, ticks, spell: (position) => names[position], at };
}

/** `marks(x, y)` draws inside the axes, given the functions from a value to its pixel. */
export function plot({ width, height, label, across, up, marks, left = MARGIN.left }) {
  const [right, floor] = [width - MARGIN.right, height - MARGIN.bottom];
  const x = (value) => left + across.at(value) * (right - left);
  const y = (value) => floor - up.at(value) * (floor - MARGIN.top);
  return svg(
    "svg",
    { width, height, role: "img", "aria-label": label },
    across.ticks.map((tick) => [
      svg("line", { class: "grid", x1: x(tick), x2: x(tick), y1: MARGIN.top, y2: floor }),
      svg("text", { x: x(tick), y: floor + 15, "text-anchor": "middle" }, across.spell(tick)),
    ]),
    up.ticks.map((tick) => [
      svg("line", { class: "grid", x1: left, x2: right, y1: y(tick), y2: y(tick) }),
      svg("text", { x: left - 6, y: y(tick) + 4, "text-anchor": "end" }, up.spell(tick)),
    ]),
    svg("text", { x: (left + right) / 2, y: height - 4, "text-anchor": "middle" }, across.title),
    marks(x, y),
  );
}

/**
 * Each series has a `label`, a class as its `look`, and `points`. With `steps`, a value holds until the next.
 * A point may go on with the two ends of its range.
 */
export function lines(label, across, up, series, steps = true) {
  const path = (points, x, y) =>
    points.map(([a, b], at) => (at && steps ? `H${x(a)}V${y(b)}` : `${at ? "L" : "M"}${x(a)},${y(b)}`));
  const whiskers = (points, x, y, aside) =>
    points
      .filter((point) => point.length > 2)
      .map(([a, , low, high]) =>
        svg("path", { class: "range", d: `M${x(a) + aside - 3},${y(low)}h6m-3,0V${y(high)}m-3,0h6` }),
      );
  const marks = (x, y) =>
    series.map(({ label, look, points }, at) =>
      svg(
        "g",
        { class: `series ${look}` },
        svg("title", {}, label),
        svg("path", { d: path(points, x, y).join("") }),
        whiskers(points, x, y, 8 * (at - (series.length - 1) / 2)),
        !steps && points.map(([a, b]) => svg("circle", { cx: x(a), cy: y(b), r: 3.5 })),
      ),
    );
  return responsive((width) => plot({ width, height: 280, label, across, up, marks }));
}
