// Where things go on the map, in pixels. Each narrowest domain is a strip of nodes, and each node a block of GPUs.

import { widest, widthOf } from "./measure.js";
import { sum } from "./words.js";

/** From the whole of 100,000 GPUs down to named nodes. `cell` is one GPU with its `seam`.
 * Where there is room, a cell widens up to `widest`. */
export const ZOOMS = [
  { cell: [3, 1], widest: 10, seam: 0, rows: 8, gap: 1, lead: 2, label: 0 },
  { cell: [5, 1], widest: 12, seam: 0, rows: 8, gap: 1, lead: 3, label: 0 },
  { cell: [6, 2], widest: 14, seam: 0, rows: 8, gap: 1, lead: 4, label: 1 },
  { cell: [5, 6], widest: 9, seam: 1, rows: 4, gap: 2, lead: 5, label: 1 },
  { cell: [10, 12], widest: 16, seam: 1, rows: 4, gap: 4, lead: 8, label: 1 },
  { cell: [20, 22], widest: 32, seam: 2, rows: 2, gap: 12, lead: 14, label: 1, caption: 17 },
];
const NARROWEST_CAPTION = 78;
const NARROWEST_COLUMN = 150;
const FEWEST_IN_A_COLUMN = 4;
const LABEL_FONT = "650 12px";
const SHORT_NAME = 3;
const SHORT_NOUN = 7;
const INDENT = 14;
const GUTTER = 18;
const HEADING = 24;
const SCREEN = 900;

export function stripsOf(domain) {
  return domain.children.length ? domain.children.flatMap(stripsOf) : [domain];
}

/** How the cluster lies in `width`: the number of `columns`, and a `box` for each node within its strip. */
export function layOut(cluster, zoom, width) {
  const strips = stripsOf(cluster.root);
  const longest = strips.reduce((most, strip) => Math.max(most, strip.name.length), 0);
  // A name such as "a" says little without its level.
  const noun = cluster.nouns.at(-1) ?? "";
  const levelled = Boolean(zoom.caption) && longest > 0 && longest <= SHORT_NAME && noun.length <= SHORT_NOUN;
  const text =
    widest(
      strips.map((strip) => strip.name),
      LABEL_FONT,
    ) + (levelled ? widthOf(`${noun} `, LABEL_FONT) : 0);
  const label = zoom.label && longest ? Math.min(Math.ceil(text) + 14, 200, width / 4) : 0;
  const margin = label + INDENT * Math.max(cluster.levels.length - 1, label ? 0 : 1);
  const usual = arrange(usualOf(strips), zoom, zoom.cell[0], width - margin, new Map());
  const fitting = Math.floor((width + GUTTER) / (Math.max(usual.width + margin, NARROWEST_COLUMN) + GUTTER));
  const wanted = Math.min(fitting, Math.ceil(strips.length / FEWEST_IN_A_COLUMN));
  const columns = columnsUsed(cluster.root, Math.max(1, wanted));
  const room = (width + GUTTER) / columns - GUTTER - margin;
  const more = Math.floor(Math.max(0, room - usual.width) / (usual.cells || 1));
  const [boxes, cellWidth] = [new Map(), Math.min(zoom.cell[0] + more, zoom.widest)];
  const sizes = new Map(strips.map((strip) => [strip, arrange(strip, zoom, cellWidth, room, boxes)]));
  const screens = heightOf(cluster.root, columns, { zoom, sizes }) / SCREEN;
  return { zoom, label, levelled, boxes, sizes, columns, screens };
}

/** Columns are cut for the strips that hold nine GPUs in ten. Longer ones, such as of CPU nodes, wrap. */
function usualOf(strips) {
  const longestFirst = strips.toSorted((a, b) => b.nodes.length - a.nodes.length || b.gpus - a.gpus);
  let rest = sum(strips, (strip) => strip.gpus) / 10;
  for (const strip of longestFirst) {
    rest -= strip.gpus;
    if (rest < 0) return strip;
  }
  return longestFirst[0];
}

function columnsUsed(domain, columns) {
  if (!domain.children.length) return 1;
  const [across, each] = split(domain, columns);
  return across * domain.children.reduce((most, child) => Math.max(most, columnsUsed(child, each)), 1);
}

/** How many of a domain's children stand side by side, and how many columns each of them gets. */
export function split(domain, columns) {
  const count = domain.children.length;
  const across = Math.ceil(count / Math.ceil(count / columns));
  return [across, Math.floor(columns / across)];
}

/** The closest zoom at which the whole cluster fits a screen. */
export function fittingZoom(cluster, width) {
  const tooTall = ZOOMS.findIndex((zoom) => layOut(cluster, zoom, width).screens > 1);
  return tooTall < 0 ? ZOOMS.length - 1 : Math.max(0, tooTall - 1);
}

function heightOf(domain, columns, layout) {
  if (!domain.children.length) return layout.sizes.get(domain).height + layout.zoom.lead;
  const [across, each] = split(domain, columns);
  const mean = sum(domain.children, (child) => heightOf(child, each, layout)) / domain.children.length;
  return HEADING + mean * Math.ceil(domain.children.length / across);
}

function arrange(strip, zoom, cellWidth, room, boxes) {
  const most = strip.nodes.reduce((count, node) => Math.max(count, node.machine.gpus), 1);
  const rows = Math.min(zoom.rows, most);
  const cellHeight = zoom.caption ? cellWidth : Math.max(zoom.cell[1], Math.floor(8 / rows));
  const caption = zoom.caption ?? 0;
  const height = rows * cellHeight - zoom.seam;
  let [x, y, right, cells] = [0, caption, 0, 0];
  for (const node of strip.nodes) {
    const across = Math.max(1, Math.ceil(node.machine.gpus / rows));
    const width = (node.machine.gpus ? across * cellWidth : zoom.cell[0]) - zoom.seam;
    cells += across;
    const slot = Math.max(width, caption && NARROWEST_CAPTION);
    if (x && x + slot > room) [x, y] = [0, y + height + zoom.gap + 2 * caption];
    boxes.set(node, { x, y, width, height, slot, rows, cellWidth, cellHeight });
    right = Math.max(right, x + slot);
    x += slot + zoom.gap;
  }
  return { width: right, height: y + height + caption, cells };
}

/** The height at which a link meets a node. */
export function jointOf(box) {
  return box.y + Math.floor(box.height / 2);
}

export function rectangle(x, y, width, height) {
  return `M${x} ${y}h${width}v${height}h${-width}z`;
}

export function cellOf(box, gpu, seam) {
  const [column, row] = [Math.floor(gpu / box.rows), gpu % box.rows];
  const [x, y] = [box.x + column * box.cellWidth, box.y + row * box.cellHeight];
  return rectangle(x, y, box.cellWidth - seam, box.cellHeight - seam);
}

/** Which GPU lies at this point of a node's box. */
export function gpuAt(box, x, y) {
  if (y < box.y || y >= box.y + box.height) return -1;
  return Math.floor((x - box.x) / box.cellWidth) * box.rows + Math.floor((y - box.y) / box.cellHeight);
}
