// The `node:test` worker. Node gives each test file a process, so files are run one by one.
'use strict';

const { resolve } = require('node:path');
const { Realm } = require('../../javascript/realm/realm.cjs');
const { NOT_COMPILED, Run } = require('../../javascript/realm/run.cjs');
const { serveRealm } = require('../../javascript/realm/serve.cjs');
const { Survey, escapedLoader, requireGreen } = require('../../javascript/realm/survey.cjs');
const { Sources } = require('../../javascript/shared/sources.cjs');
const { findTestFiles } = require('./files.cjs');
const { LATE_ERRORS, isModelled, programFor } = require('./program.cjs');
const { RealRunner } = require('./real.cjs');

/**
 * @typedef {import('../../javascript/realm/run.cjs').Cost} Cost
 * @typedef {import('../../javascript/realm/run.cjs').KeepGoing} KeepGoing
 */

class NodeTest {
  #start;
  #real;
  /** @type {string[]} */
  #files = [];
  /** @type {(Cost | null)[]} What each file needs, or null if it needs the real runner. */
  #costs = [];
  isolatesFiles = true;

  /** @param {import('../../javascript/shared/channel.cjs').Start} start */
  constructor(start) {
    this.#start = start;
    this.#real = new RealRunner(start.setup.command, start.scratch);
    this.sources = new Sources(start);
    this.realm = new Realm(this.sources, start, LATE_ERRORS);
    process.env.NODE_TEST_CONTEXT = 'child-v8';
    process.argv = [process.execPath, ''];
    this.realm.modules.commonJs.evict(() => false);
    this.realm.seal();
  }

  /** @param {import('../../javascript/shared/trace.cjs').Trace} trace */
  async survey(trace) {
    const { realm } = this;
    const { setup } = this.#start;
    this.#files = findTestFiles(setup.operands);
    const survey = new Survey(this.sources, realm.folder, this.#files, trace);
    let canStandIn = isModelled() && !setup.needs_real_runner;
    realm.disk.children.follow();
    for (const unit of this.#files.keys()) {
      const run = canStandIn ? await this.#standIn(unit, { mutant: null }) : undefined;
      const traced = realm.disk.children.drain();
      if (realm.tainted || (run && escapedLoader(run, traced))) canStandIn = false;
      if (run && !run.ending && canStandIn) {
        this.#costs.push(run.cost);
        survey.add(run, traced);
      } else {
        const real = this.#runReal(unit, null);
        requireGreen(real);
        this.#costs.push(null);
        survey.add(real, [...traced, ...realm.disk.children.drain()]);
      }
    }
    const units = this.#costs.map((cost) => ({ is_costly: cost === null }));
    return survey.reply(realm, { costs: this.#costs }, { units });
  }

  /** @param {import('../../javascript/realm/survey.cjs').Notes & {costs: (Cost | null)[]}} notes */
  adopt({ files, costs }) {
    this.#files = files.map((file) => resolve(this.realm.folder, file));
    this.#costs = costs;
  }

  /** @param {number} unit */
  async standsAlone(unit) {
    return !(await this.execute([unit], null)).ending;
  }

  /**
   * @param {number[]} units Only ever one.
   * @param {number | null} mutant
   * @param {KeepGoing} [keepGoing]
   */
  async execute([unit], mutant, keepGoing) {
    const budget = this.realm.tainted ? null : this.#costs[unit];
    if (!budget) return this.#runReal(unit, mutant, keepGoing);
    const run = await this.#standIn(unit, { mutant, budget, keepGoing });
    if (run.ending?.is !== 'unsure' || run.ending.reason === NOT_COMPILED) return run;
    // The real runner must not meet the files or the open ports of a run that was cut short.
    const hasLeftovers = this.realm.tainted || this.realm.disk.hasChanged();
    return hasLeftovers ? run : this.#runReal(unit, mutant, keepGoing);
  }

  /**
   * @param {number} unit
   * @param {import('../../javascript/realm/run.cjs').Task} task
   */
  #standIn(unit, task) {
    return this.realm.execute(() => programFor(this.realm.modules, unit, this.#files[unit]), task);
  }

  /**
   * @param {number} unit
   * @param {number | null} mutant
   * @param {KeepGoing} [keepGoing]
   */
  #runReal(unit, mutant, keepGoing) {
    const run = new Run(this.sources, { mutant, keepGoing });
    this.realm.disk.willChange();
    this.realm.disk.hold(mutant);
    this.#real.execute(run, unit, this.#files[unit]);
    return run;
  }
}

void serveRealm((start) => new NodeTest(start));
