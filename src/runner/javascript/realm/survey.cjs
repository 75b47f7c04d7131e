// Gathers unmutated runs into a survey, and reads its notes when mutants are judged.
'use strict';

const { relative } = require('node:path');
const { Unsure } = require('../shared/channel.cjs');
const { numbered } = require('../shared/distrusted.cjs');
const { causeOf, failed } = require('../shared/failure.cjs');
const { probe } = require('../shared/probe.cjs');
const { Reach } = require('../shared/reach.cjs');

/**
 * @typedef {import('./run.cjs').Run} Run
 * @typedef {import('./run.cjs').Section} Section
 * @typedef {import('../shared/trace.cjs').Trace} Trace
 * @typedef {object} Notes Other sandboxes read these, so each path is from the runner's folder.
 * @property {string[]} files The test files, or units, in the order in which they run.
 * @property {[unit: number, name: string][]} tests
 * @property {[path: string, names: string[]][]} exportNames
 * @property {[unit: number, path: string][]} required The ES modules that are loaded by `require`.
 *
 * @typedef {object} Layout How the units bear on each other, as `RealmSuite` in the protocol has it.
 * @property {{ms?: number, is_costly?: boolean}[]} units
 * @property {number[][]} [groups]
 * @property {(mutant: number) => number} [groupOf]
 * @property {boolean} [needsAllUnits]
 */

class Survey {
  #reach;
  #folder;
  /** @type {{name: string, ms: number, unit: number}[]} */
  #tests = [];
  /** @type {Record<number, number[]>} The units that reach each site outside any test. */
  #outside = {};
  /** @type {Map<number, Set<number>>} All that each unit reaches. */
  #sites = new Map();
  #trace;
  /** @type {Notes} */
  #notes;

  /**
   * @param {import('../shared/sources.cjs').Sources} sources
   * @param {string} folder
   * @param {string[]} files
   * @param {Trace} trace
   */
  constructor(sources, folder, files, trace) {
    this.#trace = trace;
    this.#reach = new Reach(sources);
    this.#folder = folder;
    this.#notes = {
      files: files.map((file) => relative(folder, file)),
      tests: [],
      exportNames: [],
      required: [],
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
    for (const { unit, name, ms, sites, spawns } of run.sections) {
      const reached = spawns ? [...sites, ...traced] : sites;
      const all = this.#sites.get(unit) ?? new Set();
      for (const site of reached) all.add(site);
      this.#sites.set(unit, all);
      if (name === undefined) {
        this.#addOutside(unit, reached);
        continue;
      }
      const title = `${this.#notes.files[unit]} > ${name}`;
      const earlier = numbers.get(title) ?? 0;
      numbers.set(title, earlier + 1);
      this.#reach.add(reached, this.#tests.length);
      this.#tests.push({ name: numbered(title, earlier).toWellFormed(), ms, unit });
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
      const units = (this.#outside[site] ??= []);
      if (units.at(-1) !== unit) units.push(unit);
    }
  }

  /**
   * @param {import('./realm.cjs').Realm} realm
   * @param {object} more The runner's own notes.
   * @param {Layout} layout
   */
  reply({ disk, modules }, more, { units, groups = [], groupOf = () => 0, needsAllUnits = false }) {
    const exportNames = [...modules.esModules.exportNames].map(([path, names]) => [
      relative(this.#folder, path),
      names,
    ]);
    const required = modules.esModules.required.map(([unit, path]) => [
      unit,
      relative(this.#folder, path),
    ]);
    const leavesFiles = disk.hasChanged();
    const notes = { ...this.#notes, exportNames, required, ...more };
    this.#reach.examined = probe.examined;
    const reach = this.#reach.list((site, mutant) => ({
      spills: leavesFiles || groups[groupOf(mutant)]?.length > 1,
      group: groupOf(mutant),
      loading_units: this.#outside[site],
    }));
    // Where files share a process, a closure can keep state that nothing shows.
    const tests = this.#tests.map((test) => ({ ...test, spreads: groups.length > 0 }));
    const isolation = { model: 'realm', units, groups, needs_all_units: needsAllUnits || leavesFiles };
    for (const [unit, sites] of this.#sites) {
      const hasCompany = (groups.findLast((it) => it.includes(unit))?.length ?? 1) > 1;
      const isPure = this.#trace.isPure(this.#notes.files[unit] ?? '');
      if ((leavesFiles || hasCompany) && !isPure) this.#trace.add([...sites]);
    }
    this.#trace.addFiles(this.#reach.unseenFiles());
    return { is: 'survey', tests, reach, isolation, shared: this.#trace.take(), notes };
  }
}

/** Finds the tests of a run among those of the survey. */
class Index {
  /** @type {Map<string, number[]>} */
  #byName = new Map();
  #files;

  /** @param {Notes} notes */
  constructor(notes) {
    this.#files = notes.files;
    notes.tests.forEach((test, index) => {
      const key = test.join();
      if (!this.#byName.get(key)?.push(index)) this.#byName.set(key, [index]);
    });
  }

  /**
   * What failed in these runs, as the reply gives it.
   * @param {Run[]} runs
   */
  facts(runs) {
    /** @type {object[]} */
    const failures = [];
    let isDescribed = false;
    for (const { ending, failures: noted, sections } of runs) {
      if (ending?.is === 'unsure') return { ending: { is: 'doubt', reason: ending.reason } };
      for (const one of [...noted.values(), ...(ending ? [ending] : [])]) {
        const place = { test: one.during && this.#find(one.during, sections), unit: one.during?.unit };
        if (one.is !== 'failed') {
          failures.push({ is: one.is === 'unsure' ? 'given-up' : 'endless', ...place });
        } else if (isDescribed) {
          failures.push({ is: 'failed', cause: one.cause ?? causeOf(one.error), ...place });
        } else {
          // Describing an error costs more than most tests, and only the first is shown.
          failures.push({ ...failed(one.error, one.cause), ...place });
          isDescribed = true;
        }
      }
    }
    return { failures };
  }

  /**
   * Marks what ran, but for the pure tests that do not reach the mutant.
   * @param {Trace} trace
   * @param {Run} run
   * @param {number[]} [reaching]
   */
  addTo(trace, run, reaching) {
    const { sections, ending, read } = run;
    const pure = new Set(sections.map(({ unit }) => unit).filter((it) => trace.isPure(this.#files[it] ?? '')));
    const tests = new Set(pure.size > 0 ? reaching : []);
    for (const section of sections) {
      const mayBeIdle = reaching && pure.has(section.unit) && section !== ending?.during;
      const test = mayBeIdle ? this.#find(section, sections) : undefined;
      if (test === undefined || tests.has(test)) trace.add(section.sites);
      else trace.addLoaded(section.sites);
    }
    trace.addFiles(read);
    if (run.hasSpawned()) trace.addAll();
  }

  /**
   * @param {Section} test
   * @param {Section[]} sections
   */
  #find(test, sections) {
    if (test.name === undefined) return undefined;
    const namesakes = sections.filter(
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
