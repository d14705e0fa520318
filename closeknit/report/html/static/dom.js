// Every element is made here, and text only ever becomes a text node: no name can turn into markup.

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
  for (const child of children.flat(Infinity)) if ((child ?? false) !== false) element.append(child);
  return element;
}

export function html(tag, properties = {}, ...children) {
  return filled(document.createElement(tag), properties, children);
}

export function svg(tag, properties = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), properties, children);
}

export function button(label, onclick, properties = {}) {
  return html("button", { type: "button", onclick, ...properties }, label);
}

export function link(label, onclick) {
  return button(label, onclick, { class: "link" });
}

export function pageData() {
  return JSON.parse(document.getElementById("data").textContent);
}
