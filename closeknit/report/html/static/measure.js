// How wide text is. A count of characters says little: a Japanese one is twice as wide as a Latin one.

const canvas = document.createElement("canvas").getContext("2d");
const family = getComputedStyle(document.body).fontFamily;
const signs = new Intl.Segmenter();
const known = new Map();

/** In pixels. `font` is such as `650 12px`. */
export function widthOf(text, font) {
  // The page's digits are all as wide as a zero, which also lets numbered names share one measurement.
  const shape = text.replace(/[1-9]/g, "0");
  const key = `${font} ${shape}`;
  if (!known.has(key)) {
    canvas.font = `${font} ${family}`;
    known.set(key, canvas.measureText(shape).width);
  }
  return known.get(key);
}

export function widest(texts, font) {
  return Math.ceil(texts.reduce((most, text) => Math.max(most, widthOf(text, font)), 0));
}

/** As much of a name as fits. Names tend to differ at their ends, so the middle goes. */
export function cut(name, width, font) {
  if (widthOf(name, font) <= width) return name;
  const all = Array.from(signs.segment(name), ({ segment }) => segment);
  const ends = (kept) =>
    [...all.slice(0, kept >> 1), "…", ...all.slice(all.length - ((kept + 1) >> 1))].join("");
  let kept = 0;
  while (kept + 1 < all.length && widthOf(ends(kept + 1), font) <= width) kept++;
  return ends(kept);
}
