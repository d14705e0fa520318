// Numbers and names in sentences.

const FORMAT = new Intl.NumberFormat("en-US", { maximumFractionDigits: 3 });

export const number = (value) => FORMAT.format(value);

export const tenths = (value) => Math.round(10 * value) / 10;

export const naturally = new Intl.Collator("en", { numeric: true }).compare;

export function plural(noun) {
  if (noun.endsWith("leaf")) return `${noun.slice(0, -1)}ves`;
  return /(s|x|ch|sh)$/.test(noun) ? `${noun}es` : `${noun}s`;
}

export function counted(count, noun) {
  return `${number(count)} ${count === 1 ? noun : plural(noun)}`;
}

/** Rising whole numbers, such as `0–3, 6`. */
export function ranges(values) {
  const runs = [];
  for (const value of values) {
    if (runs.at(-1)?.[1] === value - 1) runs.at(-1)[1] = value;
    else runs.push([value, value]);
  }
  return runs.map(([first, last]) => (first === last ? first : `${first}–${last}`)).join(", ");
}

export function sum(items, amount) {
  return items.reduce((total, item) => total + amount(item), 0);
}
