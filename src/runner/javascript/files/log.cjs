// Writes down what happens during one run of a test file, in the process that runs it.
'use strict';

const { numbered } = require('../shared/distrusted.cjs');
const { causeOf, failed } = require('../shared/failure.cjs');
const { probe } = require('../shared/probe.cjs');

/** A stuck loop may still end by an error, so it counts only if an error there fails the test. */
const CAUGHT = 'a test passes if an error ends its endless loop';

const now = performance.now.bind(performance);

/**
 * @typedef {object} Job
 * @property {number | null} mutant
 * @property {boolean} [surveying] Record what each test reaches, and set no bound on loops.
 * @property {boolean} [byTest] Record what each test reaches, even outside a survey.
 * @property {{iterations: number, ms: number}} [usual] What the original needed, and its slowest test.
 * @property {string | null} [file] The one file of the unit to run, by its path from the runner's folder.
 * @property {string[]} [distrusted] The tests whose failures count for nothing.
 * @property {{hurried: boolean}} [keepGoing] Go on after a failure. Hurried once a test was endless.
 *
 * @typedef {{name: string, ms: number, sites: number[]}} TestRecord
 * @typedef {{cause: string, output: string, name?: string, position?: number}} Failure
 * @typedef {{is: 'failed' | 'endless' | 'given-up'} & Partial<Failure>} Entry
 *
 * @typedef {object} RunRecord
 * @property {TestRecord[]} tests Only where what each reaches is recorded.
 * @property {number[]} outsideSites Reached outside those tests, and also given to the nearest one.
 * @property {{iterations: number, ms: number}} used
 * @property {Failure} [failure] The first one.
 * @property {Entry[]} entries Every failure, if the run keeps going.
 * @property {boolean} endless
 * @property {string} [doubt] Why the real command might end otherwise.
 * @property {boolean} lingering Whether the real command would still be waiting for something.
 * @property {boolean} spawned Whether a process or a thread was started.
 * @property {boolean} loadsAddon Whether a native addon was loaded.
 * @property {number[]} inText Mutants in a function whose text was read.
 * @property {number[]} examined Sites in a function whose text the project's own code read.
 * @property {string[]} loadedByNode Sources that Node's own loader took from the disk.
 * @property {string[]} read Sources that were read as data.
 */

class Log {
  /** @type {RunRecord} */
  #outcome = {
    tests: [],
    outsideSites: [],
    entries: [],
    used: { iterations: 0, ms: 0 },
    endless: false,
    lingering: false,
    spawned: false,
    loadsAddon: false,
    inText: [],
    examined: [],
    loadedByNode: [],
    read: [],
  };
  /** @type {Map<object, TestRecord & {position: number, start: number}>} */
  #running = new Map();
  /** @type {number[]} */
  #unclaimed = [];
  #started = 0;
  #slowestMs = 0;
  #byTest;
  #keepGoing;
  #distrusted;
  /** @type {Map<string, object[]>} The tests so far, by name, where some are distrusted. */
  #namesakes = new Map();
  /** @type {WeakSet<object>} The tests whose failure has been logged or passed over. */
  #logged = new WeakSet();

  /** @param {Job} job */
  constructor({ mutant, surveying, byTest, usual, distrusted = [], keepGoing }) {
    this.#keepGoing = keepGoing;
    this.#distrusted = distrusted;
    this.#byTest = surveying || byTest;
    probe.on = mutant ?? -1;
    probe.drain();
    probe.allow(usual?.iterations ?? Infinity, usual?.ms);
    if (keepGoing?.hurried) probe.hurry();
  }

  /** Whether the remaining tests can be skipped. */
  get isDecided() {
    return this.#keepGoing ? probe.endless : this.hasFailed;
  }

  get hasFailed() {
    return this.#outcome.failure !== undefined || probe.endless;
  }

  /** @param {object} test */
  hasLogged(test) {
    return this.#logged.has(test);
  }

  /** @param {object} test The framework's own object. @param {string} name */
  testStarted(test, name) {
    if (this.#running.has(test)) return;
    if (this.#running.size === 0) probe.renewGrace();
    this.#collectSites();
    const sites = this.#unclaimed.splice(0);
    const record = { name, ms: 0, sites, position: this.#started++, start: now() };
    this.#running.set(test, record);
    const namesakes = this.#distrusted.length > 0 ? (this.#namesakes.get(name) ?? []) : [test];
    if (!namesakes.includes(test)) this.#namesakes.set(name, [...namesakes, test]);
    if (this.#byTest) this.#outcome.tests.push(record);
  }

  /** @param {object} test */
  testEnded(test) {
    this.#collectSites();
    const record = this.#running.get(test);
    if (record) this.#slowestMs = Math.max(this.#slowestMs, (record.ms = now() - record.start));
    if (record && probe.endless && probe.isStuck && !this.#logged.has(test)) this.doubt(CAUGHT);
    if (probe.endless) this.fail('an endless loop', { test });
    this.#running.delete(test);
    if (!this.#keepGoing || !record || !probe.endless) return;
    if (this.#running.size > 0) this.doubt('a loop is endless among concurrent tests');
    probe.hurry();
  }

  /**
   * @param {unknown} error
   * @param {{test?: object, name?: string, cause?: string}} [where] `name` is for a test that has ended.
   */
  fail(error, { test, name, cause } = {}) {
    if (test && this.#logged.has(test)) return;
    if (test) this.#logged.add(test);
    const record = test && this.#running.get(test);
    if (record && !probe.endless && this.#isDistrusted(test, record.name)) return;
    const outcome = this.#outcome;
    const failure = {
      cause: cause ?? causeOf(error),
      // Describing an error costs more than most tests, and only the first is shown.
      output: outcome.failure ? '' : String(failed(error).output),
      name: record?.name ?? name,
      position: record?.position,
    };
    outcome.failure ??= failure;
    const stop = probe.gaveUp ? 'given-up' : 'endless';
    if (this.#keepGoing) outcome.entries.push({ is: probe.endless ? stop : 'failed', ...failure });
  }

  /** @param {object} test @param {string} name */
  #isDistrusted(test, name) {
    return this.#distrusted.includes(numbered(name, this.#namesakes.get(name)?.indexOf(test) ?? 0));
  }

  /** @param {string} reason */
  doubt(reason) {
    this.#outcome.doubt ??= reason;
  }

  lingers() {
    this.#outcome.lingering = true;
  }

  spawned() {
    this.#outcome.spawned = true;
  }

  loadsAddon() {
    this.#outcome.loadsAddon = true;
  }

  /** @param {'loadedByNode' | 'read'} how @param {string} path */
  touched(how, path) {
    if (!this.#outcome[how].includes(path)) this.#outcome[how].push(path);
  }

  /** @returns {RunRecord} */
  close() {
    this.#collectSites();
    if (!this.#byTest) this.#outcome.outsideSites = probe.drain();
    const last = this.#outcome.tests.at(-1);
    if (last) last.sites = last.sites.concat(this.#unclaimed);
    const used = { iterations: probe.spent(), ms: this.#slowestMs };
    if (probe.endless && probe.isStuck && !this.#outcome.failure) this.doubt(CAUGHT);
    const inText = [...probe.inText];
    const examined = [...probe.examined];
    probe.inText.clear();
    probe.examined.clear();
    return { ...this.#outcome, used, inText, examined, endless: probe.endless };
  }

  #collectSites() {
    if (!this.#byTest) return;
    for (const site of probe.drain()) {
      for (const record of this.#running.values()) record.sites.push(site);
      if (this.#running.size > 0) continue;
      this.#unclaimed.push(site);
      this.#outcome.outsideSites.push(site);
    }
  }
}

exports.Log = Log;
