// Writes down what happens during one run of a test file, in the process that runs it.
'use strict';

const { failed } = require('../shared/failure.cjs');
const { probe } = require('../shared/probe.cjs');

const now = performance.now.bind(performance);

/**
 * @typedef {object} Job
 * @property {number | null} mutant
 * @property {boolean} [surveying] Record what each test reaches, and set no bound on loops.
 * @property {{iterations: number, ms: number}} [usual] What the original needed.
 *
 * @typedef {{name: string, ms: number, sites: number[]}} TestRecord
 * @typedef {{cause: string, output: string, name?: string, position?: number}} Failure
 *
 * @typedef {object} Outcome
 * @property {TestRecord[]} tests Only in a survey.
 * @property {number[]} outsideSites Reached outside any test, and also given to the nearest one.
 * @property {{iterations: number, ms: number}} used
 * @property {Failure} [failure] The first one.
 * @property {boolean} endless
 * @property {string} [doubt] Why the real command might end otherwise.
 * @property {boolean} lingering Whether the real command would still be waiting for something.
 * @property {boolean} spawned Whether a process or a thread was started.
 * @property {string[]} loadedByNode Sources that Node's own loader took from the disk.
 * @property {string[]} read Sources that were read as data.
 */

class Log {
  /** @type {Outcome} */
  #outcome = {
    tests: [],
    outsideSites: [],
    used: { iterations: 0, ms: 0 },
    endless: false,
    lingering: false,
    spawned: false,
    loadedByNode: [],
    read: [],
  };
  /** @type {Map<object, TestRecord & {position: number, start: number}>} */
  #running = new Map();
  /** @type {number[]} */
  #unclaimed = [];
  #started = 0;
  #testMs = 0;
  #surveying;

  /** @param {Job} job */
  constructor({ mutant, surveying, usual }) {
    this.#surveying = surveying;
    probe.on = mutant ?? -1;
    probe.drain();
    probe.allow(usual?.iterations ?? Infinity, usual?.ms);
  }

  /** Whether the remaining tests can be skipped. */
  get isDecided() {
    return this.#outcome.failure !== undefined || probe.endless;
  }

  /** @param {object} test The framework's own object. @param {string} name */
  testStarted(test, name) {
    if (this.#running.has(test)) return;
    this.#collectSites();
    const sites = this.#unclaimed.splice(0);
    const record = { name, ms: 0, sites, position: this.#started++, start: now() };
    this.#running.set(test, record);
    if (this.#surveying) this.#outcome.tests.push(record);
  }

  /** @param {object} test */
  testEnded(test) {
    this.#collectSites();
    const record = this.#running.get(test);
    if (record) this.#testMs += record.ms = now() - record.start;
    if (probe.endless) this.fail('an endless loop', { test });
    this.#running.delete(test);
  }

  /**
   * @param {unknown} error
   * @param {{test?: object, name?: string, cause?: string}} [where] `name` is for a test that has ended.
   */
  fail(error, { test, name, cause } = {}) {
    if (this.#outcome.failure) return;
    const record = test && this.#running.get(test);
    const reply = failed(error, null, cause);
    this.#outcome.failure = {
      cause: String(reply.cause),
      output: String(reply.output),
      name: record?.name ?? name,
      position: record?.position,
    };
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

  /** @param {'loadedByNode' | 'read'} how @param {string} path */
  touched(how, path) {
    if (!this.#outcome[how].includes(path)) this.#outcome[how].push(path);
  }

  /** @returns {Outcome} */
  close() {
    this.#collectSites();
    const last = this.#outcome.tests.at(-1);
    if (last) last.sites = last.sites.concat(this.#unclaimed);
    const used = { iterations: probe.spent(), ms: this.#testMs };
    return { ...this.#outcome, used, endless: probe.endless };
  }

  #collectSites() {
    if (!this.#surveying) return;
    for (const site of probe.drain()) {
      for (const record of this.#running.values()) record.sites.push(site);
      if (this.#running.size > 0) continue;
      this.#unclaimed.push(site);
      this.#outcome.outsideSites.push(site);
    }
  }
}

exports.Log = Log;
