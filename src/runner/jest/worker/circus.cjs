// Follows the events of jest-circus: logs each test, and skips the rest after a failure.
'use strict';

const RETRIES = Symbol.for('RETRY_TIMES');

/** @param {any} block @returns {string[]} */
const titles = (block) => (block.parent ? [...titles(block.parent), block.name] : []);

/**
 * jest-circus pairs an error with the place where the test was declared.
 * @param {any} error
 */
const unpaired = (error) => (Array.isArray(error) ? (error[0] ?? error[1]) : error);

class Events {
  #log;
  #file;
  #global;
  /** @type {any} */
  #state;
  #hasStarted = false;
  /** @type {Set<unknown>} Tests whose turn has come, but which may yet be skipped. */
  #announced = new Set();

  /**
   * @param {import('../../javascript/files/log.cjs').Log} log
   * @param {string} file
   * @param {any} global
   */
  constructor(log, file, global) {
    this.#log = log;
    this.#file = file;
    this.#global = global;
  }

  /** @param {any} event @param {any} state */
  handle(event, state) {
    const { test, describeBlock } = event;
    switch (event.name) {
      case 'setup':
        this.#state = state;
        this.expect = event.runtimeGlobals.expect;
        break;
      case 'run_start':
        this.#hasStarted = true;
        this.expect.getState().snapshotState.save = () => ({ deleted: false, saved: false });
        break;
      case 'run_describe_start':
        if (this.#log.isDecided) Object.assign(describeBlock, { children: [], hooks: [] });
        break;
      case 'test_start':
        if (this.#log.isDecided) test.mode = 'skip';
        this.#announced.add(test);
        break;
      case 'test_skip':
      case 'test_todo':
        this.#announced.delete(test);
        break;
      // Early releases of Jest 29 have no `test_started`, so a hook or the body is the first sign.
      case 'test_started':
      case 'hook_start':
      case 'test_fn_start':
        this.#testStarted(test ?? state.currentlyRunningTest);
        break;
      case 'test_done':
        this.#testDone(test);
        break;
      case 'run_finish':
        this.#finish();
        break;
    }
  }

  /**
   * Logs what the whole file came to.
   * @param {any} result
   */
  conclude(result) {
    if (result.numFailingTests > 0 || result.testExecError) {
      const tests = result.testResults.filter((/** @type {any} */ it) => it.status === 'failed');
      for (const test of tests.length > 0 ? tests : [undefined]) {
        const name = test && [this.#file, ...test.ancestorTitles, test.title].join(' > ');
        const error = test?.failureMessages[0] ?? result.failureMessage;
        this.#log.fail(error, { name, cause: 'exception' });
      }
    } else if (result.testResults.length === 0) {
      this.#log.fail('Your test suite must contain at least one test.', { cause: 'load' });
    }
  }

  /** @param {unknown} error */
  stopped(error) {
    this.#log.fail(error, { cause: this.#hasStarted ? 'exception' : 'load' });
    // The error kept jest-circus from giving back the process's own listeners.
    const original = this.#state?.originalGlobalErrorHandlers ?? {};
    for (const [name, listeners] of Object.entries(original)) {
      process.removeAllListeners(name);
      for (const listener of /** @type {(() => void)[]} */ (listeners)) process.on(name, listener);
    }
  }

  /** @param {any} test */
  #testStarted(test) {
    if (!this.#announced.delete(test)) return;
    this.#log.testStarted(test, [this.#file, ...titles(test)].join(' > '));
  }

  /** @param {any} test */
  #testDone(test) {
    const retries = Number.parseInt(this.#global[RETRIES]) || 0;
    // Jest 30 can also retry a whole `describe`, which only the file's result settles.
    const mayRetry = test.invocations <= retries || this.#isInRetriedBlock(test.parent);
    if (test.errors.length > 0 && !mayRetry) this.#log.fail(unpaired(test.errors[0]), { test });
    // Formatting an error costs more than most test files take to run.
    if (this.#log.isDecided || !mayRetry) test.errors = [];
    this.#log.testEnded(test);
  }

  /** @param {any} block @returns {boolean} */
  #isInRetriedBlock(block) {
    const options = this.#state.describeRetryOptions;
    return Boolean(options && block && (options.has(block) || this.#isInRetriedBlock(block.parent)));
  }

  #finish() {
    const errors = this.#state.unhandledErrors;
    if (errors.length > 0) this.#log.fail(unpaired(errors[0]));
    errors.length = 0;
  }
}

exports.Events = Events;
