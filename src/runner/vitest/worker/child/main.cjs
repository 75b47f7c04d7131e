// The process that runs Vitest's test files again and again, and undoes each run.
'use strict';

const { setImmediate } = require('node:timers/promises');

const { Deadlines } = require('../../../javascript/files/deadlines.cjs');
const { Log } = require('../../../javascript/files/log.cjs');
const { kindOfRead } = require('../../../javascript/files/readers.cjs');
const { intercept, watchEscapes } = require('../../../javascript/shared/escapes.cjs');
const { Pending } = require('../../../javascript/shared/pending.cjs');
const { install } = require('../../../javascript/shared/probe.cjs');
const { OWN_READERS } = require('../own-readers.cjs');
const { Cleaner } = require('./cleaner.cjs');
const { loadEntry } = require('./entry.cjs');
const { followRunner } = require('./events.cjs');
const { Packages } = require('./packages.cjs');
const { Parent } = require('./parent.cjs');

const TIMERS = {
  limit: /rejectTimeoutError|makeTimeoutMsg/,
  chore: /pendingCall|call\.bind\(this\)|sendTasksUpdate/,
};

// Vitest ends an isolated file's process within moments, and another's only with the whole run.
const ISOLATED_WAIT_MS = 50;
const SHARED_WAIT_MS = 250;

/**
 * @typedef {object} Start
 * @property {string} dist
 * @property {boolean} usesViteNode
 * @property {any} startMessage
 * @property {any} config
 * @property {boolean} isIsolated
 * @property {boolean} mayIgnoreErrors Whether the project can let an unhandled error pass.
 * @property {string[]} sources
 *
 * @typedef {{contexts: any[], job: import('../../../javascript/files/log.cjs').Job, stale: string[]}} Run
 *
 * @typedef {object} Report
 * @property {import('../../../javascript/files/log.cjs').RunRecord} outcome
 * @property {boolean} isTainted
 * @property {boolean} isWornOut
 * @property {boolean} keepsState
 */

class Tester {
  #start;
  #parent;
  #deadlines = new Deadlines();
  #pending = new Pending();
  #cleaner = new Cleaner();
  #log = new Log({ mutant: null });
  #testsHaveEnded = false;
  /** @type {import('./entry.cjs').Entry | undefined} */
  #entry;
  #packages = new Packages();

  /** @param {Start} start @param {Parent} parent */
  constructor(start, parent) {
    this.#start = start;
    this.#parent = parent;
    parent.onUnhandledError = (error) => this.#unhandled(error);
    parent.onExternal = (id) => {
      this.#cleaner.taint();
      return this.#packages.willImport(id);
    };
    intercept(process, 'dlopen', () => this.#log.loadsAddon());
    install();
    globalThis.setTimeout = this.#deadlines.intercept(setTimeout, TIMERS);
    watchEscapes({
      paths: start.sources,
      onSpawn: () => {
        this.#deadlines.blind = true;
        this.#log.spawned();
      },
      onRead: (path) => {
        const kind = kindOfRead(OWN_READERS);
        if (kind) this.#log.touched(kind, path);
        if (kind === 'loadedByNode') this.#cleaner.taint();
      },
    });
  }

  /**
   * @param {Run} run
   * @returns {Promise<Report>}
   */
  async run({ contexts, job, stale }) {
    const log = (this.#log = new Log(job));
    this.#testsHaveEnded = false;
    this.#packages.isOn = job.surveying === true;
    const hasEnded = await new Promise((resolve) => {
      this.#deadlines.onStuck = () => {
        log.doubt('the tests wait for something that never comes');
        resolve(false);
      };
      this.#runFiles(contexts, stale).then(
        () => resolve(true),
        (error) => {
          log.doubt(`Vitest's worker failed: ${error?.message}`);
          resolve(false);
        },
      );
    });
    this.#deadlines.onStuck = () => {};
    if (hasEnded && !log.hasFailed) await this.#awaitLeftovers();
    if (this.#deadlines.expired) log.doubt('a test ran out of time');
    const outcome = log.close();
    const { loadsAddon } = outcome;
    const keepsState = loadsAddon || this.#packages.keepState();
    const isClean = hasEnded && !keepsState && (await this.#clean());
    const isTainted = this.#cleaner.isTainted || keepsState;
    return { outcome, isTainted, isWornOut: !isClean, keepsState };
  }

  /** @param {any[]} contexts @param {string[]} stale */
  async #runFiles(contexts, stale) {
    const entry = (this.#entry ??= await this.#load(contexts[0]));
    if (stale.length > 0) this.#parent.forgetModules();
    entry.invalidate(stale);
    for (const [index, context] of contexts.entries()) {
      await entry.runFile(context, { withNewModules: index === 0 });
      if (this.#log.isDecided) break;
    }
    await entry.cleanUp();
    // One turn of the loop brings out a rejection that nothing handled.
    await setImmediate();
    this.#testsHaveEnded = true;
  }

  /** @param {any} context */
  #load(context) {
    const { snapshotSerializers = [] } = this.#start.config;
    const hasPage = context.environment.name !== 'node';
    if (hasPage || snapshotSerializers.length > 0) this.#cleaner.taint();
    return loadEntry(this.#start, this.#parent, (vitest, TestRunner) => {
      const onCollect = () => {
        if (hasPage) this.#packages.watchPage();
        this.#cleaner.remember(vitest);
      };
      followRunner(TestRunner, { log: () => this.#log, onCollect });
    });
  }

  async #awaitLeftovers() {
    if (!this.#pending.busy()) return;
    await this.#pending.idle(this.#start.isIsolated ? ISOLATED_WAIT_MS : SHARED_WAIT_MS);
  }

  /** @param {unknown} error */
  #unhandled(error) {
    if (this.#log.hasFailed) return;
    if (this.#start.mayIgnoreErrors) this.#log.doubt('the project may ignore an unhandled error');
    else if (this.#testsHaveEnded) this.#log.doubt('an error came after the tests had ended');
    else this.#log.fail(error, { cause: 'exception' });
  }

  async #clean() {
    this.#deadlines.reset();
    return this.#cleaner.restore() && this.#pending.close();
  }
}

/** @type {Tester} */
let tester;
const parent = new Parent({
  onStart: (start) => (tester = new Tester(start, parent)),
  onRun: (run) => tester.run(run),
});
