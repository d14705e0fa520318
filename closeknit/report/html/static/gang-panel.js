// A gang: what becomes of it, the links that it crosses, and its ranks.

import { above } from "./cluster.js";
import { html } from "./dom.js";
import { linkCounts } from "./links.js";
import { devicesOf, fate, named, outlook } from "./names.js";
import { facts, table } from "./tables.js";
import { counted, number } from "./words.js";

export function gangPanel(gang, { phase, when, select }) {
  const spot = gang[phase];
  const asks = gang.roles.map((role) =>
    html("div", {}, `${role.name}: ${number(role.replicas)} × ${counted(role.gpus, "GPU")}`),
  );
  return [
    html("p", {}, fate(gang, select), gang.wait ? `: ${gang.wait.why}` : "."),
    gang.wait && outlook(gang),
    facts([["pods", asks], ["queue", gang.queue], ...gang.facts]),
    spot && [links(spot), ranks(gang, spot, when, select)],
    !spot && gang.tone && html("p", { class: "soft" }, `It has no pods${when}.`),
    gang.reserved.length > 0 && [
      html("h4", {}, "Reserved for it"),
      table(["node"], gang.reserved, (node) => [named(node, select)], 8),
    ],
  ];
}

function links(spot) {
  const counts = linkCounts(spot);
  const excess = spot.excess ? `${number(spot.excess)} in excess` : "none in excess";
  return [
    html("h4", {}, "Links crossed", html("small", {}, `${counted(spot.hops, "hop")}, ${excess}`)),
    counts.length
      ? facts(counts.map(([kind, count]) => [kind, counted(count, "link")]))
      : html("p", { class: "soft" }, "None: it stays on one node."),
  ];
}

function ranks(gang, spot, when, select) {
  const depth = above(spot.pods[0].node).length;
  const rows = spot.pods.map((pod, rank) => ({ pod, last: spot.pods[rank - 1]?.node.parent }));
  const cells = ({ pod, last }) => [
    gang.roles.length > 1 ? `${pod.role.name} ${pod.index}` : pod.index,
    ...(depth ? [pod.node.parent !== last && !pod.node.parent.loose && named(pod.node.parent, select)] : []),
    named(pod.node, select),
    devicesOf(pod),
  ];
  const headers = ["rank", ...(depth ? [spot.pods[0].node.parent.level] : []), "node", "#devices"];
  return [html("h4", {}, `Ranks${when}`), table(headers, rows, cells, 64)];
}
