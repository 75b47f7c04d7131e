// One child process that runs test files, started the way Vitest would start its own.
'use strict';

const { fork } = require('node:child_process');

const { Unsure } = require('../../javascript/shared/channel.cjs');

/** Bounds whatever Vitest piles up unseen, such as every mock function that was ever made. */
const MAX_RUNS = 1000;

/** @typedef {import('./launch.cjs').TestFile} TestFile */

class Realm {
  #modules;
  #project;
  #child;
  /** @type {Promise<unknown>} */
  #exited;
  #runs = 0;
  #isTainted = false;
  /** @type {number | null} */
  #rewritten = null;
  /** @type {(report: import('./child/main.cjs').Report | undefined) => void} */
  #onReport = () => {};
  isWornOut = false;

  /**
   * @param {import('./launch.cjs').Session} session
   * @param {import('./modules.cjs').Modules} modules
   * @param {TestFile} file One of those that it will run.
   * @param {string[]} sources
   */
  constructor({ dist, usesViteNode, vitest }, modules, file, sources) {
    const { project, env, execArgv, startMessage, config, isIsolated } = file;
    this.#modules = modules;
    this.#project = project;
    this.#child = fork(require.resolve('./child/main.cjs'), [], {
      env,
      execArgv,
      serialization: 'advanced',
      stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
    });
    this.#child.on('message', (message) => void this.#receive(message));
    // A message to a dead child is an error event, and the exit says all that there is to say.
    this.#child.on('error', () => {});
    this.#exited = new Promise((resolve) => this.#child.once('exit', resolve));
    void this.#exited.then(() => this.#onReport(undefined));
    const { dangerouslyIgnoreUnhandledErrors: ignores, onUnhandledError: filter } = vitest.config;
    const mayIgnoreErrors = Boolean(ignores || filter);
    const start = { dist, usesViteNode, startMessage, config, isIsolated, mayIgnoreErrors, sources };
    this.#child.send({ start });
  }

  /**
   * @param {TestFile[]} files
   * @param {import('../../javascript/files/log.cjs').Job} job
   * @returns {Promise<import('../../javascript/files/serve.cjs').Result>}
   */
  async run(files, job) {
    const { rewritten } = this.#modules;
    const stale = this.#modules.idsChanged(this.#rewritten, rewritten);
    this.#rewritten = rewritten;
    const usedRealm = this.#isTainted ? 'tainted' : 'reset';
    const realm = this.#runs++ === 0 ? 'new' : usedRealm;

    /** @type {import('./child/main.cjs').Report | undefined} */
    const report = await new Promise((resolve) => {
      this.#onReport = resolve;
      if (!this.#child.connected) resolve(undefined);
      this.#child.send({ run: { contexts: files.map(({ context }) => context), job, stale } });
    });
    if (!report) throw new Unsure('the process that runs the tests died');
    this.#isTainted = report.isTainted;
    this.isWornOut = report.isWornOut || this.#runs >= MAX_RUNS;
    return { ...report.outcome, realm, taints: report.isTainted, keepsState: report.keepsState };
  }

  async close() {
    this.#child.kill('SIGKILL');
    await this.#exited;
  }

  /** @param {any} message Tests can send messages too, which Vitest would not understand either. */
  async #receive(message) {
    if (message?.report) this.#onReport(message.report);
    if (!message?.call) return;
    const { id, method, args } = message.call;
    const reply = await this.#modules.call(this.#project, method, args).then(
      (result) => ({ id, result }),
      (error) => ({ id, error: { ...error, message: error.message, stack: error.stack } }),
    );
    this.#child.send({ reply: JSON.parse(JSON.stringify(reply)) });
  }
}

exports.Realm = Realm;
