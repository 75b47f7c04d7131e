// One run of some test files: which code it is given, what its tests reach and how it ends.
'use strict';

const { relative } = require('node:path');
const { distrusted, numbered } = require('../shared/distrusted.cjs');
const { probe } = require('../shared/probe.cjs');

/** The one doubt that no other runner is to settle: `plain` tells `invalid` from a kill. */
const NOT_COMPILED = 'a source may not compile';

const now = performance.now.bind(performance);
const root = process.cwd();

/**
 * @typedef {{loops: number, ms: number}} Cost
 * @typedef {{hurried: boolean}} KeepGoing Has a run go on after a test fails. It is hurried once one was endless.
 * @typedef {object} Task
 * @property {number | null} mutant
 * @property {Cost} [budget] What the original needed. Without one, the run records reach.
 * @property {KeepGoing} [keepGoing]
 *
 * @typedef {object} Section A test, or with no name the code of a file that runs outside tests.
 * @property {number} unit The test file.
 * @property {string} [name]
 * @property {number} ms
 * @property {number[]} sites
 * @property {boolean} [spawns]
 *
 * @typedef {{is: 'failed', error: unknown, cause?: string} | {is: 'endless'}} Detection
 * @typedef {(Detection | {is: 'unsure', reason: string}) & {during?: Section}} Ending
 */

class Run {
  /** @type {Ending | undefined} Nothing, if it passed. */
  ending;
  /** @type {Map<Section | undefined, Ending>} In a run that keeps going, what failed or was given up. */
  failures = new Map();
  /** Whether some test failed without ending the run. */
  hasGoneOn = false;
  /** @type {Section[]} In the order in which they began. */
  sections = [];
  /** @type {Set<string>} Source files that were read other than to load them. */
  read = new Set();
  /** Whether it left globals, built-ins or the process changed. */
  leaked = false;
  /** @type {Cost} */
  cost = { loops: 0, ms: 0 };
  #sources;
  #probing;
  /** A loop was stopped by an error, and the test has not failed yet. */
  #isStuck = false;
  /** @type {Section | undefined} */
  #current;
  #started = now();
  #since = this.#started;
  #onStop = () => {};
  /** @type {Promise<void>} */
  stopped = new Promise((resolve) => (this.#onStop = resolve));

  /**
   * @param {import('../shared/sources.cjs').Sources} sources
   * @param {Task} task
   */
  constructor(sources, { mutant, budget, keepGoing }) {
    this.#sources = sources;
    this.#probing = budget === undefined;
    this.mutant = mutant;
    this.keepGoing = keepGoing;
    this.budget = budget ?? { loops: Infinity, ms: 0 };
    probe.drain();
  }

  /**
   * What to load for a source file. Other files have no text here.
   * @param {string} path
   */
  textOf(path) {
    const sources = this.#sources;
    if (!sources.has(path)) return undefined;
    if (this.mutant !== null && sources.fileOf(this.mutant) === path) {
      return sources.mutated(this.mutant);
    }
    return this.#probing ? sources.probed(path) : sources.counted(path);
  }

  /**
   * Starts a section, and returns the one that it interrupts.
   * @param {number} unit
   * @param {string} [name]
   */
  begin(unit, name) {
    const section = { unit, name, ms: 0, sites: [] };
    this.sections.push(section);
    return this.resume(section);
  }

  /** @param {Section | undefined} section */
  resume(section) {
    const interrupted = this.#current;
    if (this.#isStuck) this.unsure('a test passes if an error ends its endless loop');
    if (this.keepGoing && probe.endless && !this.ending) probe.hurry();
    if (interrupted) {
      const time = now();
      interrupted.ms += time - this.#since;
      interrupted.sites = interrupted.sites.concat(probe.drain());
      this.#since = time;
    }
    this.#current = section;
    return interrupted;
  }

  get current() {
    return this.#current;
  }

  spawned() {
    if (this.#current) this.#current.spawns = true;
  }

  hasSpawned() {
    return this.sections.some(({ spawns }) => spawns);
  }

  /**
   * Ends the run, unless it has ended.
   * @param {Ending} ending
   */
  stop(ending) {
    const isEndless = this.#isStuck && ending.is === 'failed';
    this.ending ??= { during: this.#current, ...(isEndless ? { is: 'endless' } : ending) };
    this.#onStop();
  }

  /**
   * @param {unknown} error
   * @param {string} [cause]
   */
  fail(error, cause) {
    this.stop({ is: 'failed', error, cause });
  }

  /**
   * A failure after which the framework would go on.
   * @param {unknown} error
   * @param {string} file
   * @param {Section | undefined} during
   */
  failTest(error, file, during) {
    if (this.#isStuck) this.#noteEndless();
    else if (during && this.#isDistrusted(file, during)) this.hasGoneOn = true;
    else this.#note({ is: 'failed', error, during });
  }

  /** A stuck loop may still end by an error, so it counts only if an error there fails the test. */
  endless() {
    if (probe.isStuck) this.#isStuck = true;
    else this.#noteEndless();
  }

  #noteEndless() {
    const during = this.#current;
    this.#isStuck = false;
    if (during?.name === undefined) this.stop({ is: 'endless' });
    else if (probe.gaveUp) this.#note({ is: 'unsure', reason: 'a loop is long', during });
    else this.#note({ is: 'endless', during });
    if (this.keepGoing) this.keepGoing.hurried = true;
  }

  /** @param {Ending} failure */
  #note(failure) {
    if (!this.keepGoing) return this.stop(failure);
    this.hasGoneOn = true;
    if (this.ending || this.failures.has(failure.during)) return;
    this.failures.set(failure.during, failure);
  }

  /**
   * @param {string} file
   * @param {Section} test
   */
  #isDistrusted(file, test) {
    if (distrusted.length === 0) return false;
    const namesakes = this.sections.filter((it) => it.unit === test.unit && it.name === test.name);
    const name = `${relative(root, file)} > ${test.name}`;
    return distrusted.includes(numbered(name, namesakes.indexOf(test)));
  }

  /** @param {string} reason */
  unsure(reason) {
    this.stop({ is: 'unsure', reason });
  }

  close() {
    this.resume(undefined);
    this.cost = { loops: probe.spent(), ms: now() - this.#started };
  }
}

exports.NOT_COMPILED = NOT_COMPILED;
exports.Run = Run;
