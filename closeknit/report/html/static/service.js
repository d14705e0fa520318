// The calls that the page makes to the service that it came from.

export class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export class Service {
  /** A browser sends the password that opened the page. This is for when the service refuses that. */
  token = "";

  async example(name, signal) {
    return new File([await (await this.#call(`examples/${name}`, { signal })).blob()], `${name}.json`);
  }

  /** `fields` are pairs of a member of the request and a file. */
  whatif({ fields, levels }, output, signal) {
    const query = new URLSearchParams(levels ? { output, levels } : { output });
    const body = new FormData();
    for (const [member, file] of fields) body.append(member, file);
    return this.#call(`v1/whatif?${query}`, { method: "POST", body, signal });
  }

  async #call(path, request) {
    // Relative, for a proxy that serves the page under a prefix. `fetch` refuses a URL with a password in it.
    const url = new URL(path, location.origin + location.pathname);
    const headers = new Headers(this.token ? { Authorization: `Bearer ${this.token}` } : {});
    const response = await fetch(url, { ...request, headers }).catch((error) => {
      throw request.signal.aborted ? error : new Refusal("The service cannot be reached.");
    });
    if (response.ok) return response;
    const problem = await response.json().catch(() => null);
    throw new Refusal(
      problem?.detail ?? `The service answered with status ${response.status}.`,
      response.status,
    );
  }
}
