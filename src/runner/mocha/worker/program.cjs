// Some spec files as the realm runs them: one run of the project's own Mocha.
'use strict';

const { distrusted } = require('../../javascript/shared/distrusted.cjs');
const { testOf } = require('./blame.cjs');

const HOOK_LISTS = ['_beforeAll', '_beforeEach', '_afterEach', '_afterAll'];
/** Reports nothing. The run's events are read from the runner. */
class Silent {}

/** @typedef {import('../../javascript/realm/run.cjs').Run} Run */

class MochaProgram {
  /** @type {number[]} The files that add hooks to every test. */
  rootHookUnits = [];
  hasOnly = false;
  /** @type {((unit: number | undefined, run: Run) => void) | undefined} Told whose turn it is. */
  onTurn;
  #modules;
  #setup;
  #units;
  /** @type {any} */
  #runner;
  #finished = false;

  /**
   * @param {import('../../javascript/realm/modules.cjs').Modules} modules
   * @param {import('./options.cjs').Setup} setup
   * @param {number[]} units
   */
  constructor(modules, setup, units) {
    this.#modules = modules;
    this.#setup = setup;
    this.#units = units;
    this.exits = Boolean(setup.options.exit);
  }

  /** @param {Run} run */
  async main(run) {
    run.begin(this.#units[0]);
    const loading = this.#load(run).catch((error) => run.fail(error, 'load'));
    const mocha = await Promise.race([loading, run.stopped]);
    if (run.ending) return;
    this.hasOnly = mocha.suite.hasOnly();
    const failures = await new Promise((resolve) => this.#watch(run, mocha.run(resolve)));
    if (failures > 0 && !run.hasGoneOn) run.unsure('Mocha fails, but no test does');
    this.onTurn?.(undefined, run);
    this.#finished = true;
  }

  /** @param {Run} run */
  async #load(run) {
    const { Mocha, options, files } = this.#setup;
    const bail = options.bail && !run.keepGoing && distrusted.length === 0;
    const mocha = new Mocha({ ...options, ...(await this.#plugins()), bail, reporter: Silent });
    const { suite } = mocha;
    const countHooks = () => HOOK_LISTS.flatMap((list) => suite[list]).length;
    for (const unit of this.#units) {
      const [file, hooks] = [files[unit], countHooks()];
      run.begin(unit);
      suite.emit('pre-require', globalThis, file, mocha);
      suite.emit('require', await this.#exportsOf(file), file, mocha);
      suite.emit('post-require', globalThis, file, mocha);
      if (countHooks() > hooks) this.rootHookUnits.push(unit);
    }
    mocha.files = this.#units.map((unit) => files[unit]);
    return mocha.lazyLoadFiles(true);
  }

  /** @param {string} file */
  async #exportsOf(file) {
    const exports = await this.#modules.load(file);
    return exports?.default ?? exports;
  }

  /** Loads what `--require` names, and gathers its root hooks and global fixtures. */
  async #plugins() {
    /** @type {any[]} */
    const plugins = [];
    for (const file of this.#setup.requires) plugins.push(Object(await this.#modules.load(file)));
    const named = (/** @type {string} */ name) =>
      plugins.flatMap((plugin) => plugin[name] ?? plugin.default?.[name] ?? []);
    /** @type {any[]} */
    const hooks = [];
    for (const given of named('mochaHooks'))
      hooks.push(typeof given === 'function' ? await given() : given);
    const kinds = ['beforeAll', 'beforeEach', 'afterEach', 'afterAll'];
    return {
      rootHooks: Object.fromEntries(
        kinds.map((kind) => [kind, hooks.flatMap((it) => it[kind] ?? [])]),
      ),
      globalSetup: named('mochaGlobalSetup'),
      globalTeardown: named('mochaGlobalTeardown'),
    };
  }

  /**
   * @param {Run} run
   * @param {any} runner
   */
  #watch(run, runner) {
    this.#runner = runner;
    const unitOf = new Map(this.#units.map((unit) => [this.#setup.files[unit], unit]));
    let unit = this.#units[0];
    /** @type {import('../../javascript/realm/run.cjs').Section | undefined} */
    let outside;
    runner.on('suite', (/** @type {any} */ suite) => {
      if (unitOf.has(suite.file)) this.onTurn?.(unitOf.get(suite.file), run);
      run.begin((unit = unitOf.get(suite.file) ?? unit));
      outside = undefined;
    });
    runner.on('test', (/** @type {any} */ test) => {
      if (test.currentRetry() > 0) return;
      this.onTurn?.(unitOf.get(test.file) ?? unit, run);
      const interrupted = run.begin(unitOf.get(test.file) ?? unit, test.titlePath().join(' > '));
      outside ??= interrupted;
    });
    runner.on('suite end', () => outside && run.resume(outside));
    runner.on('fail', (/** @type {unknown} */ runnable, /** @type {unknown} */ error) => {
      const during = testOf(runnable) && run.current;
      run.failTest(error, this.#setup.files[during?.unit ?? unit], during);
    });
    // After the run, Mocha's listener rethrows what it gets, which would end the worker.
    runner.on('end', () => process.off('uncaughtException', runner.uncaught));
    void run.stopped.then(() => runner.abort());
  }

  /** @param {Run} run */
  onDry(run) {
    if (!this.#finished) run.unsure('a promise never settles');
  }

  /**
   * @param {Run} run
   * @param {unknown} error
   */
  onLateError(run, error) {
    // Any other listener, such as Mocha's own, keeps the process alive and decides the outcome.
    if (process.listenerCount('uncaughtException') === 1) run.fail(error);
  }

  onEnd() {
    this.#runner?.dispose();
    for (const name of this.#setup.globals) Reflect.deleteProperty(globalThis, name);
  }
}

exports.MochaProgram = MochaProgram;
