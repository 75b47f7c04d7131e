// Runs one unit as mutgrade asks, and reports what happened.
'use strict';

const { relative } = require('node:path');

const { distrusted } = require('../shared/distrusted.cjs');

/**
 * @typedef {import('./serve.cjs').Result} Result
 * @typedef {{unit: number, file: string | null, discard: number[]}} Scope
 * @typedef {import('../shared/channel.cjs').RunRequest & Scope} Request
 */

const SYNTAX_ERROR = /SyntaxError|Transform failed|PARSE_ERROR|Parse fail/;

class Trials {
  #runner;
  #sources;
  #trace;
  #notes;

  /**
   * @param {import('./serve.cjs').Runner} runner
   * @param {import('../shared/sources.cjs').Sources} sources
   * @param {import('../shared/trace.cjs').Trace} trace
   * @param {import('./survey.cjs').Note[]} notes
   */
  constructor(runner, sources, trace, notes) {
    this.#trace = trace;
    this.#runner = runner;
    this.#sources = sources;
    this.#notes = notes;
    for (const mutant of notes.flatMap(({ inText }) => inText)) sources.forbidSwitch(mutant);
  }

  /** @param {Request} request */
  async run({ unit, file, discard, mutant, reaching, keep_going: goesOn, is_hurried: hurried }) {
    const { usual, spawns, loadedByNode, keepsState } = this.#notes[unit];
    const path = mutant === null ? '' : this.#sources.fileOf(mutant);
    const nodeLoadsIt = mutant !== null && loadedByNode.includes(relative('.', path));
    const usesDisk = mutant !== null && (spawns || nodeLoadsIt);
    for (const other of discard) await this.#runner.discard(other);
    if (nodeLoadsIt || keepsState) await this.#runner.discard(unit);

    if (usesDisk) this.#sources.write(mutant);
    const keepGoing = goesOn ? { hurried } : undefined;
    const byTest = reaching !== undefined && this.#trace.isPure(this.#notes[unit].unit);
    const result = await this.#runner.run(unit, { mutant, file, usual, distrusted, keepGoing, byTest });
    this.#writeTrace(unit, result, reaching);
    if (keepsState) await this.#runner.discard(unit);
    if (usesDisk) this.#sources.restore(path);

    const reason = result.doubt ?? (mutant !== null && this.#doubt(mutant, result, usesDisk));
    return {
      is: 'ran',
      ending: reason ? { is: 'doubt', reason } : undefined,
      failures: this.#failures(unit, result),
      process: result.realm,
      is_reusable: !keepsState && !usesDisk,
      left_state: result.taints,
      left_running: result.lingering,
      loaded_addon: result.loadsAddon,
      dirty: this.#runner.isWornOut(),
    };
  }

  /**
   * Marks what ran, but for the pure tests that do not reach the mutant.
   * @param {number} unit
   * @param {Result} result
   * @param {number[]} [reaching]
   */
  #writeTrace(unit, { outsideSites, tests, failure, read, loadedByNode, spawned }, reaching) {
    const trace = this.#trace;
    const counted = new Set(tests.length > 0 ? reaching : []);
    trace.add(outsideSites);
    tests.forEach(({ name, sites }, position) => {
      const test = position === failure?.position ? undefined : this.#find(unit, { name, position });
      if (test === undefined || counted.has(test)) trace.add(sites);
      else trace.addLoaded(sites);
    });
    trace.addFiles([...read, ...loadedByNode, ...this.#notes[unit].loadedByNode]);
    if (spawned) trace.addAll();
    trace.write();
  }

  /**
   * Why the tests may have met something other than the mutant as it would be on disk.
   * @param {number} mutant
   * @param {Result} result
   * @param {boolean} isOnDisk
   */
  #doubt(mutant, { spawned, read, loadedByNode, inText, failure }, isOnDisk) {
    const path = this.#sources.fileOf(mutant);
    if (!isOnDisk && (spawned || read.includes(path) || loadedByNode.includes(path))) {
      return 'the mutant makes a test use the files on disk';
    }
    if (this.#sources.canSwitch(mutant)) {
      return inText.includes(mutant) && 'the mutant makes a test read the text of its function';
    }
    return SYNTAX_ERROR.test(failure?.output ?? '') && 'the mutant may not compile';
  }

  /**
   * @param {number} unit
   * @param {Result} result
   */
  #failures(unit, { entries, failure, endless }) {
    const only = endless ? { ...failure, is: 'endless' } : failure && { ...failure, is: 'failed' };
    return (entries.length > 0 || !only ? entries : [only]).map(({ is, cause, output, ...place }) => {
      return { is, cause, output, test: this.#find(unit, place), is_late: place.position === undefined };
    });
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

exports.Trials = Trials;
