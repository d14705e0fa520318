// A form in a dialog. What the service refuses is said under the label of the field that it came from.

import { button, fill, html } from "./dom.js";
import { markFocus } from "./focus.js";
import { Refusal } from "./service.js";

/** A field has a `name` and a `label`, and may have a `value`, a `hint`, `options` or a `type`. It answers for
 * the `paths` that end in its name or in one of these. */
export class Form {
  #controller = new AbortController();

  /** `submit(values, signal)` may throw a `Refusal`. The dialog closes unless it gives something to show. */
  constructor(title, verb, submit) {
    const restoreFocus = markFocus();
    this.body = html("div", { class: "fields" });
    this.result = html("div", { class: "result", role: "status" });
    this.fault = html("p", { class: "fault", role: "alert" });
    const onsubmit = (event) => {
      event.preventDefault();
      this.#submit(submit);
    };
    this.form = html(
      "form",
      { novalidate: "", onsubmit },
      html("h2", { id: "form-title" }, title),
      this.body,
      this.fault,
      html(
        "div",
        { class: "actions" },
        button("Close", () => this.dialog.close()),
        html("button", { class: "primary" }, verb),
      ),
    );
    const onclose = () => {
      this.#controller.abort();
      this.dialog.remove();
      restoreFocus();
    };
    this.dialog = html("dialog", { "aria-labelledby": "form-title", onclose }, this.form, this.result);
  }

  show(fields) {
    this.#controller.abort();
    this.fields = fields.filter(Boolean);
    fill(this.body, this.fields.map(control));
    for (const part of [this.fault, this.result]) fill(part);
    if (!this.dialog.open) document.body.appendChild(this.dialog).showModal();
  }

  async #submit(submit) {
    this.#controller.abort();
    this.#controller = new AbortController();
    const { signal } = this.#controller;
    const values = Object.fromEntries(
      [...new FormData(this.form)].map(([name, text]) => [name, text.trim?.() ?? text]),
    );
    for (const element of this.form.elements) element.removeAttribute("aria-invalid");
    fill(this.fault);
    fill(this.result, html("progress", { "aria-label": "Working" }));
    try {
      const result = await submit(values, signal);
      if (result) fill(this.result, result);
      else this.dialog.close();
    } catch (error) {
      if (signal.aborted) return;
      fill(this.result);
      if (!(error instanceof Refusal)) throw error;
      this.#blame(error);
    }
  }

  #blame({ path, reason, message }) {
    const answersFor = (step) => this.fields.find(({ name, paths = [] }) => [name, ...paths].includes(step));
    const field = path
      .match(/[a-z]\w*/gi)
      ?.map(answersFor)
      .findLast(Boolean);
    fill(this.fault, field ? `${field.label}: ${reason}` : message);
    const element = field && this.form.elements.namedItem(field.name);
    element?.setAttribute("aria-invalid", true);
    element?.focus();
  }
}

/** A number, or else the text, for the service to refuse in its own words. */
export function numberIn(text) {
  if (text === "") return undefined;
  return Number.isFinite(Number(text)) ? Number(text) : text;
}

function control({ name, label, value, hint, options, type, wide, onchange }) {
  const option = ([stated, text]) =>
    html("option", { value: stated, selected: stated === value ? "" : null }, text);
  const input = options
    ? html("select", { name, onchange }, options.map(option))
    : html("input", { name, type, value, autocomplete: "off", "aria-describedby": hint && `hint-${name}` });
  return html(
    "div",
    { class: [type, wide && "wide"].filter(Boolean).join(" ") },
    html("label", {}, label, input),
    hint && html("small", { id: `hint-${name}` }, hint),
  );
}
