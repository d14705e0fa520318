// The search runs in a web worker, which a browser refuses to a page that is opened from a folder.
// There it runs in a hidden frame. The theme looks for a script of this name, or fetches one from a CDN.
if (location.protocol === "file:") {
  window.Worker = class extends EventTarget {
    #inside;

    constructor(url) {
      super();
      const frame = document.documentElement.appendChild(document.createElement("iframe"));
      frame.hidden = true;
      const scope = frame.contentWindow;
      scope.postMessage = (data) => this.dispatchEvent(new MessageEvent("message", { data }));
      const script = Object.assign(scope.document.createElement("script"), { src: url });
      this.#inside = new Promise((resolve) => script.addEventListener("load", () => resolve(scope)));
      scope.document.body.append(script);
    }

    postMessage(data) {
      this.#inside.then((scope) => scope.dispatchEvent(new MessageEvent("message", { data })));
    }
  };
}
