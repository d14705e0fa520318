// What the reader can do on the page. A step is the work and its last answer, and a refused change makes none.

import { namesOf } from "./changes.js";
import { compare } from "./comparing.js";
import { Refusal } from "./service.js";
import { sourceOf } from "./sources.js";
import { NO_WORK, readings, withoutSelected, withScenario, withSelected } from "./work.js";

export class Workbench {
  /** What the page is waiting for. */
  task = null;
  fault = null;
  /** Files that are not in yet. One that was refused may only have lacked the next. */
  pending = [];
  #steps = [{ work: NO_WORK, answer: null }];
  #at = 0;
  #retry = null;

  constructor(service, onchange) {
    Object.assign(this, { service, onchange });
  }

  get work() {
    return this.#steps[this.#at].work;
  }

  get answer() {
    return this.#steps[this.#at].answer;
  }

  get scenario() {
    return this.work.scenarios.find(({ id }) => id === this.work.selected);
  }

  get names() {
    return namesOf(this.work.scenarios);
  }

  /** Of the case to show. A scenario that has not been solved is drawn on today's. */
  get position() {
    return this.answer.ids.indexOf(this.work.selected) + 1;
  }

  get stale() {
    return JSON.stringify(this.answer?.work.scenarios) !== JSON.stringify(this.work.scenarios);
  }

  canStep(step) {
    return this.#at + step in this.#steps;
  }

  /** -1 undoes, and 1 does again. */
  step(step) {
    if (this.canStep(step)) this.#at += step;
    this.cancel();
  }

  resume(work) {
    this.#amend({ work });
    if (work.sources.length) this.solve();
  }

  open(example) {
    this.run("Loading the example", async (signal) => {
      const source = await sourceOf(await this.service.example(example.name, signal));
      const sources = [{ ...source, label: example.title, example: true }];
      await this.#adopt([{ ...this.work, sources, levels: "" }], signal);
    });
  }

  take(files, levels = this.work.levels) {
    const earlier = this.pending.filter(({ name }) => !files.some((file) => file.name === name));
    this.pending = [...earlier, ...files];
    const tries = earlier.length && files.length ? [this.pending, files] : [this.pending];
    this.run("Solving", async (signal) => {
      const read = async (some) => {
        const sources = await Promise.all(some.map(sourceOf));
        const nodes = this.work.sources.some((source) => source.example);
        const sorted = await this.service.sort(
          sources.map(({ file }) => file),
          { nodes },
          signal,
        );
        await this.#adopt(readings({ ...this.work, levels }, sources, sorted), signal);
      };
      const refusals = await firstToPass(tries, read);
      if (refusals) throw refusals.at(-1);
    });
  }

  forget(source) {
    const work = { ...this.work, sources: this.work.sources.filter((other) => other !== source) };
    this.run("Solving", (signal) => this.#adopt([work, { ...work, levels: "" }], signal));
  }

  useLevels(levels) {
    if (!this.work.sources.length && this.pending.length) this.take([], levels);
    else this.run("Solving", (signal) => this.#adopt([{ ...this.work, levels }], signal));
  }

  reset() {
    this.#commit(NO_WORK, null);
  }

  select(id) {
    this.#amend({ work: { ...this.work, selected: id } });
  }

  /** Those of the selected scenario. On today, they begin one. */
  edit(changes) {
    const { work, scenario } = this;
    if (!scenario) this.#commit(withScenario(work, { name: null, changes }, true));
    else
      this.#commit(changes.length || scenario.name ? withSelected(work, { changes }) : withoutSelected(work));
  }

  begin(name, changes) {
    this.#commitAndSolve(withScenario(this.work, { name, changes }, true));
  }

  rename(name) {
    this.#commitAndSolve(withSelected(this.work, { name }));
  }

  discard() {
    this.#commitAndSolve(withoutSelected(this.work));
  }

  solve() {
    this.run("Solving", async (signal) =>
      this.#amend({ answer: await compare(this.service, this.work, signal) }),
    );
  }

  cancel() {
    this.task?.controller.abort();
    Object.assign(this, { task: null, fault: null, pending: [] });
    this.onchange();
  }

  useToken(token) {
    this.service.token = token;
    this.#retry();
  }

  /** One task at a time: a new one, or any change, cancels the one before. */
  async run(label, act) {
    this.task?.controller.abort();
    const task = { label, controller: new AbortController() };
    Object.assign(this, { task, fault: null });
    this.#retry = () => this.run(label, act);
    this.onchange();
    try {
      await act(task.controller.signal);
    } catch (error) {
      if (task.controller.signal.aborted) return;
      this.fault = error;
      if (!(error instanceof Refusal)) throw error;
    } finally {
      if (this.task === task) this.task = null;
      this.onchange();
    }
  }

  /** Takes the first of these that the service can solve. */
  async #adopt(works, signal) {
    const known = new Set(this.work.scenarios.map(({ id }) => id));
    const refusals = await firstToPass(works, async (work) => {
      const answer = work.sources.length
        ? await compare(this.service, work, signal, ({ id }) => !known.has(id))
        : null;
      signal.throwIfAborted();
      this.#commit(work, answer);
    });
    if (refusals) throw refusals[0];
  }

  #commit(work, answer = this.answer) {
    this.#steps.splice(++this.#at, Infinity, { work, answer });
    this.cancel();
  }

  #commitAndSolve(work) {
    this.#commit(work);
    if (work.sources.length) this.solve();
  }

  /** What is no change of the reader's, and so no step to undo. */
  #amend(fields) {
    Object.assign(this.#steps[this.#at], fields);
    this.onchange();
  }
}

/** Gives nothing, or if each is refused as bad input, the refusals. */
async function firstToPass(choices, attempt) {
  const refusals = [];
  for (const choice of choices) {
    try {
      await attempt(choice);
      return null;
    } catch (error) {
      if (!(error instanceof Refusal) || error.status === 401) throw error;
      refusals.push(error);
    }
  }
  return refusals;
}
