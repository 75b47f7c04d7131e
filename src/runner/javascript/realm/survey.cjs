// Gathers unmutated runs into a survey, and reads its notes when mutants are judged.
'use strict';

const { relative } = require('node:path');
const { Unsure } = require('../shared/channel.cjs');
const { numbered } = require('../shared/excuses.cjs');
const { causeOf, failed } = require('../shared/failure.cjs');
const { Reach } = require('../shared/reach.cjs');

/**
 * @typedef {import('./run.cjs').Run} Run
 * @typedef {import('./run.cjs').Stretch} Stretch
 * @typedef {object} Notes Other sandboxes read these, so each path is from the project's root.
 * @property {string[]} files The test files, or units, in the order in which they run.
 * @property {[unit: number, name: string][]} tests
 * @property {Record<number, number[]>} outside The units that reach each site outside any test.
 * @property {[path: string, names: string[]][]} exportNames
 * @property {[unit: number, path: string][]} required The ES modules that are loaded by `require`.
 * @property {boolean} leavesFiles Whether the tests leave the project's files changed.
 */

class Survey {
  #reach;
  #root;
  /** @type {{name: string, ms: number}[]} */
  #tests = [];
  /** @type {Notes} */
  #notes;

  /**
   * @param {import('../shared/sources.cjs').Sources} sources
   * @param {string} root
   * @param {string[]} files
   */
  constructor(sources, root, files) {
    this.#reach = new Reach(sources);
    this.#root = root;
    this.#notes = {
      files: files.map((file) => relative(root, file)),
      tests: [],
      outside: {},
      exportNames: [],
      required: [],
      leavesFiles: false,
    };
  }

  /**
   * @param {Run} run One that passed.
   * @param {number[]} traced What other processes and threads reached meanwhile.
   */
  add(run, traced) {
    const mayRunText = traced.length > 0 || run.hasSpawned();
    for (const path of run.read) {
      if (mayRunText) this.#reach.decline(path, 'a test reads its file and may run the text');
      else this.#reach.readAsText.add(path);
    }
    const numbers = new Map();
    for (const { unit, name, ms, sites, spawns } of run.stretches) {
      const reached = spawns ? [...sites, ...traced] : sites;
      if (name === undefined) {
        this.#addOutside(unit, reached);
        continue;
      }
      const title = `${this.#notes.files[unit]} > ${name}`;
      const earlier = numbers.get(title) ?? 0;
      numbers.set(title, earlier + 1);
      this.#reach.add(reached, this.#tests.length);
      this.#tests.push({ name: numbered(title, earlier).toWellFormed(), ms });
      this.#notes.tests.push([unit, name.toWellFormed()]);
    }
  }

  /**
   * @param {number} unit
   * @param {number[]} sites
   */
  #addOutside(unit, sites) {
    this.#reach.add(sites, null);
    for (const site of sites) {
      const units = (this.#notes.outside[site] ??= []);
      if (units.at(-1) !== unit) units.push(unit);
    }
  }

  /**
   * @template {object} T
   * @param {import('./realm.cjs').Realm} realm
   * @param {T} more The engine's own notes.
   * @param {(mutant: number) => boolean} [isShared] Whether several test files meet in its module.
   */
  reply({ disk, modules }, more, isShared = () => false) {
    const exportNames = [...modules.esModules.exportNames].map(([path, names]) => [
      relative(this.#root, path),
      names,
    ]);
    const required = modules.esModules.required.map(([unit, path]) => [
      unit,
      relative(this.#root, path),
    ]);
    const leavesFiles = disk.hasChanged();
    const notes = { ...this.#notes, exportNames, required, leavesFiles, ...more };
    const reach = this.#reach.list((mutant) => notes.leavesFiles || isShared(mutant));
    return { is: 'survey', tests: this.#tests, reach, notes };
  }
}

/** Finds test files and tests in a survey's notes. */
class Index {
  #notes;
  /** @type {Map<string, number[]>} */
  #byName = new Map();
  /** @type {number[]} When each unit last detected a mutant. */
  #lastKill = [];
  #kills = 0;

  /** @param {Notes} notes */
  constructor(notes) {
    this.#notes = notes;
    notes.tests.forEach((test, index) => {
      const key = test.join();
      if (!this.#byName.get(key)?.push(index)) this.#byName.set(key, [index]);
    });
  }

  /**
   * The units that reach a site, likeliest killer first.
   * @param {number | undefined} site
   * @param {number[]} tests As the driver ordered them.
   */
  reaching(site, tests) {
    const outside = site === undefined ? [] : (this.#notes.outside[site] ?? []);
    // Neighbouring mutants come one after another, and tend to share a killer.
    const recent = outside.toSorted((a, b) => (this.#lastKill[b] ?? 0) - (this.#lastKill[a] ?? 0));
    return [...new Set([...tests.map((test) => this.#notes.tests[test][0]), ...recent])];
  }

  /**
   * The reply for a run.
   * @param {Run} run
   * @returns {import('../shared/channel.cjs').Reply}
   */
  answer({ ending, stretches }) {
    if (!ending) return { is: 'passed' };
    if (ending.is === 'unsure') return { is: 'declined', reason: ending.reason };
    const { during } = ending;
    if (during) this.#lastKill[during.unit] = ++this.#kills;
    const test = during && this.#find(during, stretches);
    return ending.is === 'endless'
      ? { is: 'endless', test }
      : failed(ending.error, test, ending.cause);
  }

  /**
   * The reply for the runs of a tally.
   * @param {Run[]} runs
   * @returns {import('../shared/channel.cjs').Reply}
   */
  tally(runs) {
    const failures = [];
    const unknown = [];
    for (const run of runs) {
      if (run.ending?.is === 'unsure') return this.answer(run);
      for (const one of [...run.failures.values(), ...(run.ending ? [run.ending] : [])]) {
        const test = one.during && this.#find(one.during, run.stretches);
        if (one.is === 'unsure') unknown.push(...(test === undefined ? [] : [test]));
        else if (one.is === 'endless') failures.push({ is: 'endless', test });
        // Describing an error costs more than most tests, and only the first is shown.
        else if (failures.length === 0) failures.push(failed(one.error, test, one.cause));
        else failures.push({ is: 'failed', test, cause: one.cause ?? causeOf(one.error) });
      }
    }
    const isGreen = runs.every((run) => !run.ending && run.failures.size === 0);
    return isGreen ? { is: 'passed' } : { is: 'tally', failures, unknown };
  }

  /**
   * @param {Stretch} test
   * @param {Stretch[]} stretches
   */
  #find(test, stretches) {
    if (test.name === undefined) return undefined;
    const namesakes = stretches.filter(
      ({ unit, name }) => unit === test.unit && name === test.name,
    );
    return this.#byName.get(`${test.unit},${test.name.toWellFormed()}`)?.[namesakes.indexOf(test)];
  }
}

/**
 * Whether Node's own loader has got hold of a source, which it will never load again.
 * @param {Run} run
 * @param {number[]} traced What the sources on disk logged during the run.
 */
function escapedLoader(run, traced) {
  return traced.length > 0 && run.read.size === 0 && !run.hasSpawned();
}

/**
 * Gives up on the project unless its unmutated run passed.
 * @param {Run} run
 */
function requireGreen({ ending }) {
  if (!ending) return;
  if (ending.is === 'unsure') throw new Unsure(ending.reason);
  const what = ending.during?.name ? `the test "${ending.during.name}"` : 'a test file';
  const why = ending.is === 'failed' ? `: ${failed(ending.error).output}` : '';
  throw new Unsure(`${what} fails on the instrumented sources${why}`);
}

exports.Index = Index;
exports.Survey = Survey;
exports.escapedLoader = escapedLoader;
exports.requireGreen = requireGreen;
