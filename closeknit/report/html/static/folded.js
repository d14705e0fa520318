// A comparison hides no column. Those that do not fit go on in another table, which has the names again.

import { fill, html, onResize } from "./dom.js";
import { keepingFocus } from "./focus.js";

export class FoldedTable {
  /** `build(columns, isFirst)` gives a table of the names and these columns. */
  constructor(columns, build) {
    Object.assign(this, { columns, build });
    this.element = onResize(html("div", { class: "folded" }, build(columns, true)), () => this.draw());
  }

  draw() {
    keepingFocus(() => {
      const [names, ...widths] = this.#leastWidths();
      const folds = [];
      let room = 0;
      for (const [at, column] of this.columns.entries()) {
        if (widths[at] > room) {
          folds.push([]);
          room = this.element.clientWidth - names;
        }
        folds.at(-1).push(column);
        room -= widths[at];
      }
      fill(
        this.element,
        folds.map((columns, at) => this.build(columns, at === 0)),
      );
    });
  }

  #leastWidths() {
    const whole = this.build(this.columns, true);
    whole.style.width = "min-content";
    this.element.append(whole);
    return [...whole.rows[0].cells].map((cell) => Math.ceil(cell.getBoundingClientRect().width));
  }
}
