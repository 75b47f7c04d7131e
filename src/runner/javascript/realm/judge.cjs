// Judges a mutant: by quick trials of the files that reach it, then if need be in the real order.
'use strict';

const { resolve } = require('node:path');
const { serve } = require('../shared/channel.cjs');
const { Index } = require('./survey.cjs');

/**
 * @typedef {import('./run.cjs').Run} Run
 * @typedef {import('./run.cjs').Tally} Tally
 * @typedef {import('../shared/channel.cjs').Reply} Reply
 * @typedef {{trials: number[], inOrder: number[] | undefined}} Schedule
 *   `inOrder` is absent where passing the trials proves that the command passes.
 *
 * @typedef {object} Framework
 * @property {import('./realm.cjs').Realm} realm
 * @property {import('../shared/sources.cjs').Sources} sources
 * @property {() => Promise<Reply>} survey
 * @property {(notes: any) => void} adopt
 * @property {(mutant: number | null, reaching: number[]) => Schedule} schedule
 * @property {(units: number[], mutant: number | null, tally?: Tally) => Promise<Run>} play
 *   Runs test files in the order given: without a tally, up to the first failure.
 * @property {boolean} [isolatesFiles] Whether each file has a process of its own.
 * @property {(unit: number) => Promise<boolean>} standsAlone
 *   Whether an unmutated file does by itself what it does among the others.
 */

class Judge {
  #framework;
  #index;
  /** @type {number[]} */
  #allUnits;
  /** @type {Map<number, boolean>} */
  #standsAlone = new Map();
  /** @type {AsyncGenerator<Reply, Reply> | undefined} One that waits for a reset sandbox. */
  #paused;

  /**
   * @param {Framework} framework
   * @param {import('./survey.cjs').Notes} notes
   */
  constructor(framework, notes) {
    this.#framework = framework;
    this.#index = new Index(notes);
    this.#allUnits = [...notes.files.keys()];
    const { modules, root } = framework.realm;
    for (const [path, names] of notes.exportNames) {
      modules.esModules.exportNames.set(resolve(root, path), names);
    }
    modules.esModules.required = notes.required.map(([unit, path]) => [unit, resolve(root, path)]);
    framework.adopt(notes);
  }

  /**
   * @param {number | null} mutant
   * @param {number[]} tests
   * @param {boolean} tally
   */
  async answer(mutant, tests, tally) {
    const { realm } = this.#framework;
    realm.disk.wasReset();
    const steps = this.#paused ?? (tally ? this.#tally(mutant, tests) : this.#steps(mutant, tests));
    const { done, value } = await steps.next();
    this.#paused = done ? undefined : steps;
    return { ...value, dirty: done && realm.isDirty() };
  }

  /**
   * @param {number | null} mutant
   * @param {number[]} tests
   * @returns {AsyncGenerator<Reply, Reply>}
   */
  async *#steps(mutant, tests) {
    const framework = this.#framework;
    const { disk } = framework.realm;
    const site = mutant === null ? undefined : framework.sources.plans[mutant].site;
    const schedule = framework.schedule(mutant, this.#index.reaching(site, tests));
    let { inOrder } = schedule;
    for (const unit of schedule.trials) {
      // What a file leaves on disk can decide another, even one that never reaches the mutant.
      if (this.#standsAlone.get(unit) === false || disk.hasChanged()) {
        inOrder ??= this.#allUnits;
        break;
      }
      const run = await framework.play([unit], mutant);
      if (!run.ending) continue;
      const reply = this.#index.answer(run);
      if (mutant !== null && run.ending.is !== 'unsure' && !this.#standsAlone.has(unit)) {
        if (disk.hasChanged()) yield { is: 'again' };
        this.#standsAlone.set(unit, await framework.standsAlone(unit));
      }
      if (mutant !== null && this.#standsAlone.get(unit)) return reply;
      inOrder ??= this.#allUnits;
      break;
    }
    if (disk.hasChanged()) {
      inOrder = this.#allUnits;
      yield { is: 'again' };
    }
    return inOrder ? yield* this.#inOrder(inOrder, mutant) : { is: 'passed' };
  }

  /**
   * @param {number | null} mutant
   * @param {number[]} tests
   * @returns {AsyncGenerator<Reply, Reply>}
   */
  async *#tally(mutant, tests) {
    const framework = this.#framework;
    const site = mutant === null ? undefined : framework.sources.plans[mutant].site;
    const { trials, inOrder } = framework.schedule(mutant, this.#index.reaching(site, tests));
    const units = inOrder ?? trials.toSorted((a, b) => a - b);
    const runs = await this.#playAll(units, mutant);
    const hasLeaked = !framework.isolatesFiles && runs[0].leaked;
    const hasSpread = framework.realm.disk.hasChanged() || hasLeaked;
    if (!hasSpread || units.length === this.#allUnits.length) return this.#index.tally(runs);
    yield { is: 'again' };
    return this.#index.tally(await this.#playAll(this.#allUnits, mutant));
  }

  /**
   * @param {number[]} units
   * @param {number | null} mutant
   */
  async #playAll(units, mutant) {
    const tally = { hurried: false };
    const runs = [];
    for (const together of this.#framework.isolatesFiles ? units.map((unit) => [unit]) : [units]) {
      runs.push(await this.#framework.play(together, mutant, tally));
      if (runs.at(-1)?.ending?.is === 'unsure') break;
    }
    return runs;
  }

  /**
   * @param {number[]} units
   * @param {number | null} mutant
   * @returns {AsyncGenerator<Reply, Reply>}
   */
  async *#inOrder(units, mutant) {
    const { disk } = this.#framework.realm;
    const run = await this.#framework.play(units, mutant);
    const isPart = units.length < this.#allUnits.length;
    if (run.ending || !isPart || !(run.leaked || disk.hasChanged())) return this.#index.answer(run);
    yield { is: 'again' };
    return yield* this.#inOrder(this.#allUnits, mutant);
  }
}

/**
 * Runs a worker.
 * @param {(start: import('../shared/channel.cjs').Start) => Framework | Promise<Framework>} create
 */
function work(create) {
  /** @type {Framework} */
  let framework;
  /** @type {Judge} */
  let judge;
  return serve({
    async start(request) {
      framework = await create(request);
    },
    async survey() {
      const reply = await framework.survey();
      judge = new Judge(framework, /** @type {any} */ (reply.notes));
      return { ...reply, dirty: framework.realm.tainted };
    },
    adopt(notes) {
      judge = new Judge(framework, notes);
    },
    judge: (mutant, tests, tally) => judge.answer(mutant, tests, tally),
  });
}

exports.work = work;
