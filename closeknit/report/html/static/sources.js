// The files that the reader has given the page.

import { Refusal } from "./service.js";

const SCENARIOS = /^scenarios\s*:|^\{\s*("version"\s*:\s*\d+\s*,\s*)?"scenarios"\s*:/m;
const HEAD = 65536;

/** A copy in memory, which stays as it is if the file on disk changes, with its member of the request. */
export async function sourceOf(chosen) {
  const bytes = await chosen.arrayBuffer().catch(() => {
    throw new Refusal(`${chosen.name}: cannot be read. If it is a folder, drop the files in it.`);
  });
  const head = new Uint8Array(bytes.slice(0, HEAD));
  const encoding = { 255: "utf-16le", 254: "utf-16be" }[head[0]] ?? "utf-8";
  const member = SCENARIOS.test(new TextDecoder(encoding).decode(head)) ? "scenarios" : "round";
  return { member, file: new File([bytes], chosen.name), label: chosen.name };
}

/** A file takes the place of one with its name, and the reader's own cluster that of an example. */
export function merged(sources, added) {
  const names = new Set(added.map((source) => source.file.name));
  const cluster = added.some((source) => source.member === "round");
  return [
    ...sources.filter((source) => (source.example ? !cluster : !names.has(source.file.name))),
    ...added,
  ];
}

export function jsonFile(name, value) {
  return new File([`${JSON.stringify(value, null, 2)}\n`], name, { type: "application/json" });
}
