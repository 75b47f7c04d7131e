// Deals with what a test file leaves running, which can still fail Jest or keep it from ending.
'use strict';

const { Pending, onLateError } = require('../../javascript/shared/pending.cjs');
const { State } = require('../../javascript/shared/state.cjs');

const WAIT_MS = 1500;
const FORCED_EXIT_WAIT_MS = 20;
/** The kinds of resource that end by themselves. */
const PASSING = /Req|Immediate/;

class Leftovers {
  #session;
  #pending = new Pending();
  #state;
  /** @type {unknown[]} */
  #lateErrors = [];

  /**
   * What is open at the start counts as Jest's own, so its last requests must have ended by then:
   * each would otherwise hide one thing that a test leaves open.
   * @param {import('./launch.cjs').Session} session
   */
  static async start(session) {
    const end = performance.now() + WAIT_MS;
    const isWorking = () => process.getActiveResourcesInfo().some((kind) => PASSING.test(kind));
    do await new Promise(setImmediate);
    while (isWorking() && performance.now() < end);
    return new Leftovers(session);
  }

  /** @param {import('./launch.cjs').Session} session */
  constructor(session) {
    this.#session = session;
    // While a file runs, Jest puts its own listeners in the place of this one.
    onLateError((error) => this.#lateErrors.push(error));
    process.env.JEST_WORKER_ID = '1';
    this.#state = new State({});
    this.#state.watchCoreModules();
  }

  isPending() {
    return this.#pending.busy();
  }

  /**
   * @param {import('../../javascript/files/log.cjs').Log} log
   * @param {() => Promise<void>} runFile
   */
  async watch(log, runFile) {
    this.#lateErrors = [];
    await runFile();
    if (log.hasFailed) return;
    const { globalConfig, isInBand } = this.#session;
    const { forceExit } = globalConfig;
    const wait = forceExit ? FORCED_EXIT_WAIT_MS : WAIT_MS;
    // One turn of the loop brings out a rejection that nothing handled.
    await new Promise(setImmediate);
    const isIdle = !this.isPending() || (await this.#pending.idle(wait));

    if (this.#lateErrors.length === 0 && !process.exitCode) {
      if (!isIdle && !forceExit && this.#pending.busy()) log.lingers();
    } else if (isInBand && !forceExit && this.#lateErrors.length > 0) {
      log.fail(this.#lateErrors[0], { cause: 'exception' });
    } else {
      log.doubt('something went wrong after the tests had ended');
    }
  }

  /** Returns false if the process cannot be brought back to how it was. */
  async clear() {
    process.exitCode = undefined;
    const restored = this.#state.restore();
    return (await this.#pending.close()) && restored;
  }
}

exports.Leftovers = Leftovers;
