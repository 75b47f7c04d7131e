// Judges a mutant by running the units that reach it, each from its first test to its first failure.
//
// A unit is never cut down to the tests that reach the mutant: what one test stores, another reads.
'use strict';

const { relative } = require('node:path');

const { excused } = require('../shared/excuses.cjs');

/**
 * @typedef {import('../shared/channel.cjs').Reply} Reply
 * @typedef {import('./serve.cjs').Result & {usedDisk: boolean}} Result
 */

/** Asks for the files to be reset, so that a unit just found fragile can start from nothing. */
const AGAIN = { is: 'again' };
/** How many files of a large unit are tried alone before all of them run together. */
const MAX_TRIALS = 8;
const SYNTAX_ERROR = /SyntaxError|Transform failed|PARSE_ERROR|Parse fail/;

/** @param {string} reason */
const declined = (reason) => ({ is: 'declined', reason });

/** @param {Result} result */
const isGreen = ({ failure, endless, doubt }) => !failure && !endless && !doubt;

class Judge {
  #runner;
  #sources;
  #notes;
  /** @type {number[]} */
  #unitOfTest;
  /** @type {Set<number>} Units seen to pass again where they have already run. */
  #repeatable = new Set();
  /** @type {Map<string, boolean>} Whether each file of a large unit passes by itself. */
  #standsAlone = new Map();
  /** @type {Set<number>} Units that are given a new realm for every run. */
  #fragile = new Set();
  /** @type {Set<number>} Units whose realm may hold something of the present mutant. */
  #soiled = new Set();
  /** @type {{hurried: boolean} | undefined} Set while a mutant is being tallied. */
  #tally;

  /**
   * @param {import('./serve.cjs').Runner} runner
   * @param {import('../shared/sources.cjs').Sources} sources
   * @param {import('./survey.cjs').Note[]} notes
   */
  constructor(runner, sources, notes) {
    this.#runner = runner;
    this.#sources = sources;
    this.#notes = notes;
    this.#unitOfTest = notes.flatMap(({ tests }, unit) => tests.map(() => unit));
    for (const mutant of notes.flatMap(({ inText }) => inText)) sources.forbidSwitch(mutant);
  }

  /**
   * @param {number | null} mutant
   * @param {number[]} tests
   * @param {boolean} tally
   * @returns {Promise<Reply>}
   */
  async judge(mutant, tests, tally) {
    this.#tally = tally ? { hurried: false } : undefined;
    /** @type {Map<number, number>} Each unit, with the first of its tests that is given. */
    const units = new Map();
    for (const test of tests) {
      const unit = this.#unitOfTest[test];
      units.set(unit, Math.min(test, units.get(unit) ?? test));
    }
    if (tests.length === 0) this.#notes.forEach(({ first }, unit) => units.set(unit, first));
    const reply =
      mutant === null
        ? await this.#control(units)
        : ((await this.#trial(mutant, tests)) ?? (await this.#judge(mutant, units)));
    await this.#discardSoiled();
    return { ...reply, dirty: this.#runner.isSpent() };
  }

  /** @param {Map<number, number>} units */
  async #control(units) {
    for (const unit of units.keys()) {
      let result = await this.#run(unit, null);
      if (!isGreen(result) && result.realm !== 'new') {
        this.#fragile.add(unit);
        result = await this.#run(unit, null);
      }
      if (!isGreen(result)) return this.#verdict(unit, result);
    }
    return { is: 'passed' };
  }

  /**
   * Looks for a quick kill in single files, where a unit has many.
   * @param {number} mutant
   * @param {number[]} tests
   */
  async #trial(mutant, tests) {
    const tried = new Set();
    for (const test of this.#tally ? [] : tests) {
      const unit = this.#unitOfTest[test];
      const name = this.#notes[unit].tests[test - this.#notes[unit].first];
      const file = this.#runner.trialFiles?.(unit).find((it) => name.startsWith(`${it} > `));
      if (!file || tried.has(file) || this.#standsAlone.get(file) === false) continue;
      if (tried.add(file).size > MAX_TRIALS) break;
      const result = await this.#run(unit, mutant, file);
      if (isGreen(result)) continue;
      if (result.doubt || !result.failure?.name) break;
      if (result.taints || !this.#standsAlone.has(file)) {
        this.#standsAlone.set(file, isGreen(await this.#run(unit, null, file)));
      }
      if (!this.#standsAlone.get(file)) break;
      this.#soiled.delete(unit);
      return this.#verdict(unit, result);
    }
    await this.#discardSoiled();
    return undefined;
  }

  /**
   * @param {number} mutant
   * @param {Map<number, number>} units
   * @returns {Promise<Reply>}
   */
  async #judge(mutant, units) {
    const unproven = [];
    let lingering = false;
    /** @type {Reply[]} */
    const entries = [];
    const loadsAddon = (/** @type {number} */ unit) => Number(this.#notes[unit].loadsAddon);
    const addonsLast = [...units].sort(([a], [b]) => loadsAddon(a) - loadsAddon(b));
    for (const [unit, firstReaching] of addonsLast) {
      const result = await this.#run(unit, mutant);
      if ((isGreen(result) || this.#tally) && this.#sharesAddon(unit, result)) {
        return declined('test files share the state of a native addon');
      }
      if (!isGreen(result)) {
        const reply = await this.#confirmFailure(unit, result, firstReaching);
        if (!this.#tally || (reply.is !== 'failed' && reply.is !== 'endless')) return reply;
        entries.push(...this.#entries(unit, result));
        this.#tally.hurried ||= entries.some(({ is }) => is === 'endless');
        continue;
      }
      if (result.realm === 'tainted') unproven.push(unit);
      lingering ||= result.lingering;
    }
    if (lingering && entries.length === 0) return declined('the tests leave something running');
    // A package may still hold what the original gave it, and so hide the mutant.
    for (const unit of unproven) await this.#runner.discard(unit);
    for (const unit of unproven) {
      if (isGreen(await this.#run(unit, mutant))) continue;
      this.#fragile.add(unit);
      return AGAIN;
    }
    if (entries.length === 0) return { is: 'passed' };
    const unknown = entries.flatMap(({ is, test }) => (is === 'unknown' ? (test ?? []) : []));
    return { is: 'tally', failures: entries.filter(({ is }) => is !== 'unknown'), unknown };
  }

  /**
   * Whether another unit may meet what this run left in an addon.
   * @param {number} unit
   * @param {Result} result
   */
  #sharesAddon(unit, { loadsAddon }) {
    if (!loadsAddon || !this.#runner.sharesAddons) return false;
    return this.#notes.some((note, other) => other !== unit && note.loadsAddon);
  }

  /**
   * @param {number} unit
   * @param {Result} result
   * @returns {Reply[]}
   */
  #entries(unit, { entries, endless }) {
    const named = entries.map(({ is, cause, output, ...place }) => {
      return { is, cause, output, test: this.#find(unit, place) };
    });
    return endless && named.length === 0 ? [{ is: 'endless' }] : named;
  }

  /**
   * @param {number} unit
   * @param {Result} result
   * @param {number} firstReaching
   */
  async #confirmFailure(unit, result, firstReaching) {
    const { first } = this.#notes[unit];
    if (result.doubt) return declined(result.doubt);
    if (first + (result.failure?.position ?? Infinity) < firstReaching) {
      await this.#runner.discard(unit);
      return declined(`${result.failure?.name} failed before the mutant was reached`);
    }
    const isProven = result.realm === 'new' || (result.realm === 'reset' && this.#repeatable.has(unit));
    // The check also earns a tainted realm the right to serve the next mutant.
    const canBeKept = result.taints && !this.#needsNewRealm(unit) && !result.usedDisk;
    if (isProven && !canBeKept) return this.#verdict(unit, result);

    const control = await this.#run(unit, null);
    if (isGreen(control)) {
      this.#repeatable.add(unit);
      this.#soiled.delete(unit);
      return this.#verdict(unit, result);
    }
    this.#fragile.add(unit);
    this.#soiled.add(unit);
    return isProven ? this.#verdict(unit, result) : AGAIN;
  }

  /**
   * @param {number} unit
   * @param {number | null} mutant
   * @param {string} [file] The one file of the unit to run.
   * @returns {Promise<Result>}
   */
  async #run(unit, mutant, file) {
    const { usual, spawns, loadedByNode, keepsState } = this.#notes[unit];
    const path = mutant === null ? '' : this.#sources.fileOf(mutant);
    const nodeLoadsIt = mutant !== null && loadedByNode.includes(relative('.', path));
    const usedDisk = mutant !== null && (spawns || nodeLoadsIt);
    if (nodeLoadsIt || this.#needsNewRealm(unit)) await this.#runner.discard(unit);

    if (usedDisk) this.#sources.write(mutant);
    const job = { mutant, file, usual, excused, tally: this.#tally };
    const result = await this.#runner.run(unit, job);
    if (keepsState) await this.#runner.discard(unit);
    if (usedDisk) this.#sources.restore(path);

    if (result.taints && mutant !== null) this.#soiled.add(unit);
    const sawOriginal =
      result.spawned || result.read.includes(path) || result.loadedByNode.includes(path);
    if (mutant !== null && !usedDisk && sawOriginal) {
      result.doubt ??= 'the mutant makes a test use the files on disk';
    }
    if (mutant !== null && result.inText.includes(mutant) && this.#sources.canSwitch(mutant)) {
      result.doubt ??= 'the mutant makes a test read the text of its function';
    }
    const hasOwnText = mutant !== null && !this.#sources.canSwitch(mutant);
    if (hasOwnText && SYNTAX_ERROR.test(result.failure?.output ?? '')) {
      result.doubt ??= 'the mutant may not compile';
    }
    return { ...result, usedDisk };
  }

  /** @param {number} unit */
  #needsNewRealm(unit) {
    return this.#notes[unit].keepsState || this.#fragile.has(unit);
  }

  async #discardSoiled() {
    for (const unit of this.#soiled) await this.#runner.discard(unit);
    this.#soiled.clear();
  }

  /**
   * @param {number} unit
   * @param {Result} result
   * @returns {Reply}
   */
  #verdict(unit, { failure, endless, doubt }) {
    if (doubt) return declined(doubt);
    const { cause, output } = failure ?? {};
    const test = this.#find(unit, failure ?? {});
    return endless ? { is: 'endless', test } : { is: 'failed', cause, test, output };
  }

  /**
   * @param {number} unit
   * @param {{name?: string, position?: number}} place
   */
  #find(unit, { name = '', position = -1 }) {
    const { first, tests } = this.#notes[unit];
    // Tests that are made from mutated data may have moved, or have other titles.
    const hasMoved = tests[position] !== name && tests.includes(name);
    const index = hasMoved ? tests.indexOf(name) : position;
    return index in tests ? first + index : undefined;
  }
}

exports.Judge = Judge;
