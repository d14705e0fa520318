// The calls that the page makes to the service that it came from.

export class Refusal extends Error {
  /** `path` is the field at fault, and `reason` what is wrong with it. */
  constructor(message, { status, path = "" } = {}) {
    super(message);
    const at = path ? message.indexOf(`${path}: `) : -1;
    Object.assign(this, { status, path, reason: at < 0 ? message : message.slice(at + path.length + 2) });
  }
}

export class Service {
  /** A browser sends the password that opened the page. This is for when the service refuses that. */
  token = "";

  async example(name, signal) {
    return new File([await (await this.#call(`examples/${name}`, { signal })).blob()], `${name}.json`);
  }

  /** What each file is, and with `nodes` whether they bring nodes of their own. */
  async sort(files, query, signal) {
    const fields = files.map((file) => ["round", file]);
    return (await this.post("page/files", query, fields, signal)).json();
  }

  /** `fields` are pairs of a member of the request and a file. Empty values of `query` are left out. */
  post(path, query, fields, signal) {
    const body = new FormData();
    for (const [member, file] of fields) body.append(member, file);
    const stated = new URLSearchParams(Object.entries(query).filter(([, value]) => value));
    return this.#call(`${path}?${stated}`, { method: "POST", body, signal });
  }

  async #call(path, request) {
    // Relative, for a proxy that serves the page under a prefix. `fetch` refuses a URL with a password in it.
    const url = new URL(path, location.origin + location.pathname);
    const headers = new Headers(this.token ? { Authorization: `Bearer ${this.token}` } : {});
    const response = await fetch(url, { ...request, headers }).catch((error) => {
      throw request.signal.aborted ? error : new Refusal("The service cannot be reached.");
    });
    if (response.ok) return response;
    const { status } = response;
    if (status === 401)
      throw new Refusal(this.token ? "That token is wrong." : "The service wants its token.", { status });
    const problem = await response.json().catch(() => null);
    throw new Refusal(problem?.detail ?? `The service answered with status ${status}.`, {
      status,
      path: problem?.path,
    });
  }
}

export function jsonFile(name, value) {
  return new File([`${JSON.stringify(value, null, 2)}\n`], name, { type: "application/json" });
}
