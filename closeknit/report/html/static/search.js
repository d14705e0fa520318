// Finds gangs, nodes and domains by name, and gangs by their queue.

import { above } from "./cluster.js";
import { fill, html } from "./dom.js";
import { number } from "./words.js";

const MOST = 12;

export function searchBox(cluster, choose) {
  const things = [...cluster.gangs, ...cluster.domains, ...cluster.nodes];
  const list = html("ul", { id: "matches", role: "listbox", "aria-label": "Matches" });
  const count = html("p", { class: "soft", role: "status" });
  const popup = html(
    "div",
    { class: "matches", onmousedown: (event) => event.preventDefault() },
    list,
    count,
  );
  const input = html("input", {
    type: "search",
    role: "combobox",
    placeholder: "Find a gang, node or switch",
    autocomplete: "off",
    "aria-label": "Search",
    "aria-controls": "matches",
    "aria-keyshortcuts": "/",
    oninput: search,
    onfocus: search,
    onblur: () => open(false),
    onkeydown: press,
  });
  let shown = [];
  let active = 0;

  function search() {
    const query = input.value.trim().toLowerCase();
    const found = query ? matches(things, query) : [];
    shown = found.slice(0, MOST);
    fill(list, shown.map(option));
    fill(count, found.length ? found.length > MOST && `and ${number(found.length - MOST)} more` : "No match");
    open(query !== "");
    activate(0);
  }

  function option(thing, at) {
    const properties = { id: `match-${at}`, role: "option", onclick: () => take(thing) };
    return html(
      "li",
      properties,
      html("span", {}, thing.name),
      html("span", { class: "soft" }, about(thing)),
    );
  }

  function open(visible) {
    popup.hidden = !visible;
    input.setAttribute("aria-expanded", visible);
  }

  function activate(at) {
    active = at;
    for (const [position, item] of [...list.children].entries()) item.ariaSelected = position === at;
    input.setAttribute("aria-activedescendant", list.children[at]?.id ?? "");
  }

  function take(thing) {
    open(false);
    choose(thing);
  }

  function press(event) {
    const step = { ArrowDown: 1, ArrowUp: shown.length - 1 }[event.key];
    if (popup.hidden || !shown.length || (step === undefined && event.key !== "Enter")) return;
    event.preventDefault();
    if (step === undefined) take(shown[active]);
    else activate((active + step) % shown.length);
  }

  open(false);
  return html("div", { class: "search" }, input, popup);
}

/** The whole name first, then its start, any part of it, and the queue. */
function matches(things, query) {
  const tiers = [[], [], [], []];
  for (const thing of things) {
    const name = thing.name.toLowerCase();
    const tests = [
      name === query,
      name.startsWith(query),
      name.includes(query),
      thing.queue?.toLowerCase() === query,
    ];
    tiers[tests.indexOf(true)]?.push(thing);
  }
  return tiers.flat();
}

function about(thing) {
  if (thing.kind === "gang") return ["gang", thing.queue, thing.state].filter(Boolean).join(" · ");
  const parent = above(thing).at(-1);
  return (thing.level ?? "node") + (parent ? ` in ${parent.name}` : "");
}
