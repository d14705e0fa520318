// One case of the view, as objects that point at each other: domains, nodes, gangs and pods.

import { naturally, sum } from "./words.js";

export const PHASES = ["before", "after"];

export function clusterOf(view, shown) {
  const factsOf = (entry) => entry.facts.map((at) => view.facts[at]);
  const [today] = view.cases;
  const oldNodes = new Set(today.nodes.map((at) => view.nodes[at].name));
  const oldGangs = new Set(today.gangs.map((at) => view.gangs[at].name));
  const nodes = new Map();
  for (const at of shown.nodes) {
    const entry = view.nodes[at];
    const machine = view.machines[entry.machine];
    nodes.set(at, {
      ...entry,
      kind: "node",
      machine,
      facts: factsOf(entry),
      pods: { before: [], after: [] },
      reserved: [],
      added: !oldNodes.has(entry.name),
    });
  }
  const gangs = new Map();
  for (const at of shown.gangs) {
    const entry = view.gangs[at];
    const gang = {
      ...entry,
      kind: "gang",
      facts: factsOf(entry),
      reserved: [],
      added: !oldGangs.has(entry.name),
    };
    gang.before = spotOf(gang, entry.before, nodes, "before");
    gang.after = spotOf(gang, entry.state === "runs" ? entry.before : entry.after, nodes, "after");
    gangs.set(at, gang);
  }
  for (const [at, why] of shown.closed) nodes.get(at).closed = why;
  for (const [at, gang] of shown.reserved) {
    nodes.get(at).reserved.push(gangs.get(gang));
    gangs.get(gang).reserved.push(nodes.get(at));
  }
  for (const wait of shown.waits) gangs.get(wait.gang).wait = { ...wait, why: view.reasons[wait.why] };
  for (const one of shown.displaced) gangs.get(one.gang).displaced = { ...one, helps: gangs.get(one.helps) };
  for (const node of nodes.values()) node.holders = holdersOf(node);
  const nouns = nounsOf(shown.levels);
  const domains = treeOf(nodes.values(), shown.levels, nouns);
  const all = [...gangs.values()];
  return {
    ...shown,
    nouns,
    root: domains[0],
    domains: domains.slice(1).filter((domain) => !domain.loose),
    nodes: domains[0].nodes,
    gangs: all,
    waits: shown.waits.map((wait) => gangs.get(wait.gang)),
    displaced: shown.displaced.map((one) => gangs.get(one.gang)),
    versus: shown.versus.map(([label, some]) => [label, some.map((at) => gangs.get(at))]),
    queues: queuesOf(shown.queues, all),
    changed: all.filter(changes),
  };
}

export function changes(gang) {
  return gang.state !== "runs" && gang.state !== "waits";
}

/** For the end of a sentence. Where the plan changes nothing, there is no before and after. */
export function when(cluster, phase) {
  return cluster.changed.length ? ` ${phase} the plan` : "";
}

/** The gang, or those of the queue. */
export function gangsOf(thing) {
  return thing?.kind === "gang" ? [thing] : (thing?.gangs ?? []);
}

export function gangsOn(nodes, phase) {
  return [...new Set(nodes.flatMap((node) => node.pods[phase].map((pod) => pod.gang)))];
}

/** How many GPUs nobody holds, on nodes that take pods. */
export function freeGpus(nodes, phase) {
  const free = (node) =>
    node.holders[phase].slice(0, node.machine.gpus).filter((pods) => !pods.length).length;
  return sum(nodes, (node) => (node.closed ? 0 : free(node)));
}

/** The domains that hold a node or domain, widest first. */
export function above(place) {
  const parent = place.parent;
  if (!parent?.parent) return [];
  return parent.loose ? above(parent) : [...above(parent), parent];
}

/** What each level is called in a sentence. A Kubernetes label loses its prefix, if that leaves it unique. */
function nounsOf(levels) {
  const short = levels.map((level) => level.replace(/^[\w.-]+\/(?=.)/, ""));
  return new Set(short).size === levels.length ? short : levels;
}

/** Each has its own gangs and those of the queues below it, which follow it in the list. */
function queuesOf(rows, gangs) {
  const own = Map.groupBy(gangs, (gang) => gang.queue);
  const line = [];
  return rows.map((row) => {
    const queue = { ...row, kind: "queue", gangs: [] };
    line.splice(row.depth, Infinity, queue);
    for (const holder of line) holder.gangs = holder.gangs.concat(own.get(row.name) ?? []);
    return queue;
  });
}

function spotOf(gang, spot, nodes, phase) {
  if (!spot) return null;
  const pods = spot.pods.map(([role, index, at, devices]) => {
    const pod = { gang, role: gang.roles[role], index, node: nodes.get(at), devices };
    pod.unnamed = pod.role.gpus > 0 && !devices.some((device) => device < pod.node.machine.gpus);
    pod.node.pods[phase].push(pod);
    return pod;
  });
  return { ...spot, pods };
}

/** The pods on each device. A pod that names no GPUs is drawn on some that no other pod names. */
function holdersOf(node) {
  const holders = {};
  for (const phase of PHASES) {
    holders[phase] = node.machine.devices.map(() => []);
    for (const pod of node.pods[phase]) for (const device of pod.devices) holders[phase][device].push(pod);
  }
  const named = holders.after.map((pods) => pods.length > 0);
  for (const phase of PHASES) {
    for (const pod of node.pods[phase].filter((one) => one.unnamed)) {
      const gpus = holders[phase].slice(0, node.machine.gpus);
      const free = [false, true].flatMap((taken) =>
        gpus.filter((pods, at) => !pods.length && named[at] === taken),
      );
      for (const pods of free.slice(0, Math.ceil(pod.role.gpus))) pods.push(pod);
    }
  }
  return holders;
}

/** All domains, the root first. Nodes that lack a level are drawn in a loose one, which is no switch. */
function treeOf(nodes, levels, nouns) {
  const made = (name, level, parent) => ({
    kind: "domain",
    name,
    level,
    parent,
    children: new Map(),
    nodes: [],
  });
  const domains = [made("", "cluster", null)];
  for (const node of [...nodes].sort(inTreeOrder)) {
    let domain = domains[0];
    domain.nodes.push(node);
    for (const [depth, level] of nouns.entries()) {
      const name = node.path[depth];
      if (!domain.children.has(name)) {
        const loose = name === undefined;
        domains.push({ ...made(name ?? `no ${level}`, level, domain), loose, levelInRound: levels[depth] });
        domain.children.set(name, domains.at(-1));
      }
      domain = domain.children.get(name);
      domain.nodes.push(node);
    }
    node.parent = domain;
  }
  for (const domain of domains) {
    domain.children = [...domain.children.values()];
    domain.added = domain.nodes.every((node) => node.added);
    domain.gpus = sum(domain.nodes, (node) => node.machine.gpus);
  }
  return domains;
}

function inTreeOrder(a, b) {
  const depth = a.path.findIndex((name, at) => name !== b.path[at]);
  if (depth >= 0 && depth < b.path.length) return naturally(a.path[depth], b.path[depth]);
  return b.path.length - a.path.length || naturally(a.name, b.name);
}
