// Finds gangs, queues, nodes and domains by any part of their name, and gangs by that of their queue.

import { above } from "./cluster.js";
import { fill, html } from "./dom.js";
import { counted } from "./words.js";

/** Matches are listed so many at a time, as the reader nears the end of the list. */
const STEP = 50;

export function searchBox(cluster, choose) {
  const things = [...cluster.gangs, ...cluster.queues, ...cluster.domains, ...cluster.nodes];
  const onscroll = () =>
    list.scrollTop + 2 * list.clientHeight > list.scrollHeight && listUpTo(list.children.length);
  const list = html("ul", {
    id: "matches",
    role: "listbox",
    tabindex: -1,
    "aria-label": "Matches",
    onscroll,
  });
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
    placeholder: "Find a gang, queue, node or switch",
    autocomplete: "off",
    "aria-label": "Search",
    "aria-controls": "matches",
    "aria-keyshortcuts": "/",
    oninput: search,
    onfocus: search,
    onclick: () => popup.hidden && search(),
    onblur: () => open(false),
    onkeydown: press,
  });
  let found = [];
  let active = 0;

  function search() {
    const query = input.value.trim().toLowerCase();
    found = query ? matches(things, query) : [];
    fill(list).hidden = !found.length;
    fill(count, found.length ? counted(found.length, "match") : "No match");
    open(query !== "");
    list.scrollTop = 0;
    activate(0);
  }

  function listUpTo(last) {
    const first = list.children.length;
    if (last >= first)
      list.append(...found.slice(first, last + STEP).map((thing, at) => option(thing, first + at)));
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
    list.children[active]?.setAttribute("aria-selected", false);
    active = at;
    listUpTo(at);
    const item = list.children[at];
    item?.setAttribute("aria-selected", true);
    if (at) item.scrollIntoView({ block: "nearest" });
    else list.scrollTop = 0;
    input.setAttribute("aria-activedescendant", item?.id ?? "");
  }

  function take(thing) {
    open(false);
    choose(thing);
  }

  function press(event) {
    if (event.key === "Escape") return open(false);
    const step = { ArrowDown: 1, ArrowUp: -1, PageDown: 10, PageUp: -10 }[event.key];
    if (!found.length || (step === undefined && event.key !== "Enter")) return;
    event.preventDefault();
    if (step === undefined) return take(found[active]);
    open(true);
    activate(Math.max(0, Math.min(active + step, found.length - 1)));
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
      thing.queue?.toLowerCase().includes(query),
    ];
    tiers[tests.indexOf(true)]?.push(thing);
  }
  return tiers.flat();
}

function about(thing) {
  if (thing.kind === "gang") return ["gang", thing.queue, thing.state].filter(Boolean).join(" · ");
  if (thing.kind === "queue") return `queue · ${counted(thing.gangs.length, "gang")}`;
  const parent = above(thing).at(-1);
  return (thing.level ?? "node") + (parent ? ` in ${parent.name}` : "");
}
