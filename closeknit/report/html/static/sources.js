// The reader's files, and how they and the rest of the work outlive a reload.
// They are kept in the tab's session storage, which the browser clears when the tab is closed.

import { html } from "./dom.js";
import { Refusal } from "./service.js";

const KEY = `closeknit ${location.pathname}`;

/** A copy in memory, which stays as it is if the file on disk changes. */
export async function sourceOf(chosen) {
  const bytes = await chosen.arrayBuffer().catch(() => {
    throw new Refusal(`${chosen.name}: cannot be read. If it is a folder, drop the files in it.`);
  });
  const file = new File([bytes], chosen.name);
  return { file, label: file.name, packed: await packed(file) };
}

export function download(file) {
  const href = URL.createObjectURL(file);
  html("a", { href, download: file.name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Whether it all fitted. If not, the scenarios are kept without the files. */
export function keep(work) {
  const sources = work.sources.map(({ file, ...rest }) => ({ ...rest, name: file.name }));
  const stored = (value) => {
    try {
      sessionStorage.setItem(KEY, JSON.stringify(value));
      return true;
    } catch {
      return false;
    }
  };
  if (stored({ ...work, sources })) return true;
  stored({ ...work, sources: [] });
  return false;
}

/** `null` if there is none, or none that can be read. */
export async function kept() {
  try {
    const work = JSON.parse(sessionStorage.getItem(KEY));
    const restored = async ({ name, ...rest }) => ({
      ...rest,
      file: new File([await unpacked(rest.packed)], name),
    });
    return { ...work, sources: await Promise.all(work.sources.map(restored)) };
  } catch {
    return null;
  }
}

/** Zipped, with a character for each byte. Storage holds some megabytes, and dumps shrink to a twentieth. */
async function packed(file) {
  const zipped = new Response(file.stream().pipeThrough(new CompressionStream("gzip")));
  const bytes = new Uint8Array(await zipped.arrayBuffer());
  let text = "";
  for (let at = 0; at < bytes.length; at += 8192)
    text += String.fromCharCode(...bytes.subarray(at, at + 8192));
  return btoa(text);
}

function unpacked(text) {
  const zipped = new Blob([Uint8Array.from(atob(text), (sign) => sign.charCodeAt(0))]);
  return new Response(zipped.stream().pipeThrough(new DecompressionStream("gzip"))).arrayBuffer();
}
