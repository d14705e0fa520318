// Every element is made here, and text only ever becomes a text node: no name can turn into markup.

const RIGHT_TO_LEFT =
  /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u200f\u202a-\u202e\u2066-\u2069\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]/u;
const WORD = `[^\\s,;:()“”/=]*${RIGHT_TO_LEFT.source}[^\\s,;:()“”/=]*(?<!\\.)`;
const NAME = new RegExp(`(${WORD}(?: ${WORD})*)`, "u");

function filled(element, properties, children) {
  for (const [name, value] of Object.entries(properties)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") for (const entry of Object.entries(value)) element.style.setProperty(...entry);
    else if (value !== undefined && value !== null) element.setAttribute(name, value);
  }
  return fill(element, children);
}

/** Replaces what the element holds. Lists may nest, and `null`, `undefined` and `false` are left out. */
export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (typeof child === "string" && RIGHT_TO_LEFT.test(child)) element.append(isolated(child, element));
    else if ((child ?? false) !== false) element.append(child);
  }
  return element;
}

/** Left alone, two Hebrew or Arabic names trade places, and turn round whatever stands between them. */
function isolated(text, parent) {
  if (["option", "title"].includes(parent.localName)) return text.split(NAME).map(markedOff).join("");
  const tags = parent instanceof SVGElement ? ["tspan", "tspan"] : ["span", "bdi"];
  const [whole, name] = tags.map((tag) => document.createElementNS(parent.namespaceURI, tag));
  for (const [at, part] of text.split(NAME).entries())
    whole.append(at % 2 ? Object.assign(name.cloneNode(), { textContent: part }) : part);
  return whole;
}

/** For the elements that hold only text. */
function markedOff(part, at) {
  return at % 2 ? `\u2068${part}\u2069` : part;
}

export function html(tag, properties = {}, ...children) {
  return filled(document.createElement(tag), properties, children);
}

export function svg(tag, properties = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), properties, children);
}

/** Turn it off with `aria-disabled`: one that is `disabled` drops the focus. */
export function button(label, act, properties = {}) {
  const onclick = (event) => event.currentTarget.getAttribute("aria-disabled") !== "true" && act(event);
  return html("button", { type: "button", onclick, ...properties }, label);
}

export function link(label, onclick) {
  return button(label, onclick, { class: "link" });
}

/** Calls `draw(width)` once the element is in the page, and whenever its width changes. */
export function onResize(element, draw) {
  let drawn = 0;
  const redraw = () => {
    const width = Math.floor(element.clientWidth);
    if (width !== drawn && width > 0) draw(width);
    drawn = width;
  };
  // Drawing changes the height, which an observer may not do in its own turn.
  new ResizeObserver(() => requestAnimationFrame(redraw)).observe(element);
  return element;
}

export function pageData() {
  return JSON.parse(document.getElementById("data").textContent);
}
