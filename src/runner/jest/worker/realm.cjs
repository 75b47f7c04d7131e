// One Jest environment for one test file, held open for as long as it can be reset.
'use strict';

const { relative } = require('node:path');

const { Unsure } = require('../../javascript/shared/channel.cjs');
const { State } = require('../../javascript/shared/state.cjs');
const { Events } = require('./circus.cjs');
const framework = require('./hook-framework.cjs');
const { projectConfig } = require('./project.cjs');
const { rememberStacks } = require('./stacks.cjs');

/** Bounds whatever Jest's own modules pile up unseen. */
const MAX_RUNS = 500;
const MATCHERS = Symbol.for('$$jest-matchers-object');

/** @typedef {import('./hook-framework.cjs').Call} Call */

class Realm {
  #session;
  #test;
  /** @type {Call | undefined} */
  #call;
  /** @type {Events | undefined} */
  #events;
  /** @type {{state: State, extensions: () => unknown[], usual: unknown[]} | undefined} */
  #clean;
  #runs = 0;
  /** @type {any} The runtime of the last run. */
  #runtime;
  #release = () => {};
  /** @type {Promise<unknown> | undefined} */
  #closed;
  isOpen = true;

  /**
   * @param {import('./launch.cjs').Session} session
   * @param {import('./launch.cjs').Test} test
   */
  constructor(session, test) {
    this.#session = session;
    this.#test = test;
  }

  /** @param {import('../../javascript/files/log.cjs').Log} log */
  async run(log) {
    const stopped = this.#call ? undefined : await this.#open();
    if (!this.#call) return log.fail(stopped, { cause: 'load' });
    const { globalConfig, config, environment, runtime, path } = this.#call;
    const original = this.#test.context.config;
    const events = (this.#events = new Events(log, relative('.', path), environment.global));
    this.#runs++;
    this.#runtime = this.#clean ? runtime.fork() : runtime;
    try {
      if (this.#clean) await runSetupFiles(this.#runtime, original.setupFiles);
      const circus = require(original.testRunner);
      const runTests = circus.default ?? circus;
      events.conclude(await runTests(globalConfig, config, environment, this.#runtime, path));
    } catch (error) {
      events.stopped(error);
    }
  }

  /** Has Jest set the environment up, and keeps it from going on. Gives what stopped it, if so. */
  #open() {
    const { context, path } = this.#test;
    const { config, isResettable } = projectConfig(context.config, path, this.#session.cacheDirectory);
    return new Promise((resolve) => {
      framework.onCall = (call) => {
        this.#adopt(call, isResettable);
        resolve(undefined);
        const empty = this.#session.load('@jest/test-result').createEmptyTestResult();
        return new Promise((release) => (this.#release = () => release(empty)));
      };
      this.#closed = this.#session.runFile({ path, context: { ...context, config } });
      void this.#closed.then(resolve);
    });
  }

  /** @param {Call} call @param {boolean} isResettable */
  #adopt(call, isResettable) {
    const { environment, runtime } = call;
    const own = environment.handleTestEvent?.bind(environment);
    /** @param {any} event @param {any} state */
    environment.handleTestEvent = (event, state) => {
      const result = own?.(event, state);
      // The environment may add errors, or clear them, before it lets the test end.
      if (result?.then) return result.then(() => this.#events?.handle(event, state));
      return this.#events?.handle(event, state);
    };
    rememberStacks(environment.global.Error);
    this.#call = call;
    if (isResettable) this.#clean = rememberCleanState(environment.global, runtime, this.#test);
  }

  /** Undoes the last run. Returns false if the environment cannot serve another. */
  reset() {
    if (!this.#call || !this.#clean || this.#runs >= MAX_RUNS) return false;
    const { environment } = this.#call;
    const { state, extensions, usual } = this.#clean;
    this.#runtime.teardown();
    environment.fakeTimers.dispose();
    environment.fakeTimersModern.dispose();
    const restored = state.restore();
    environment.global.console.getBuffer()?.splice(0);
    return restored && extensions().every((value, index) => value === usual[index]);
  }

  async close() {
    this.isOpen = false;
    if (this.#clean) this.#runtime.teardown();
    this.#release();
    if ((await this.#closed) && this.#call) throw new Unsure('the test environment failed to close');
  }
}

/** @param {any} runtime @param {string[]} paths */
async function runSetupFiles(runtime, paths) {
  for (const path of paths) {
    if (runtime.unstable_shouldLoadAsEsm(path)) {
      await runtime.unstable_importModule(path);
    } else {
      const exported = runtime.requireModule(path);
      if (typeof exported === 'function') await exported();
    }
  }
}

/**
 * @param {any} global
 * @param {any} runtime
 * @param {import('./launch.cjs').Test} test
 */
function rememberCleanState(global, runtime, test) {
  // These leave marks on the global object as they load, which a reset must not take away.
  const circus = test.context.config.testRunner;
  const { jestExpect } = runtime.requireInternalModule(circus, '@jest/expect');
  const { getSerializers } = runtime.requireInternalModule(circus, 'jest-snapshot');
  const registry = global[MATCHERS];
  const state = new State(global);
  const { process } = global;
  const { matchers, state: counts } = registry;
  for (const object of [process, process.env, process.argv, process._events]) state.watch(object);
  for (const object of [jestExpect, jestExpect.not, matchers, counts]) state.watch(object);
  const extensions = () => [getSerializers(), registry.customEqualityTesters?.length];
  return { state, extensions, usual: extensions() };
}

exports.Realm = Realm;
