// Simulates one short-lived Node process after another inside the worker.
'use strict';

const { setImmediate, setTimeout, clearTimeout } = require('node:timers');
const { getHeapStatistics } = require('node:v8');
const { intercept, watchEscapes } = require('../shared/escapes.cjs');
const { Pending } = require('../shared/pending.cjs');
const { install, probe } = require('../shared/probe.cjs');
const { State } = require('../shared/state.cjs');
const { Disk } = require('./disk.cjs');
const { Modules } = require('./modules.cjs');
const { Run } = require('./run.cjs');

/** How long a stopped run may take over its clean-up before the worker is replaced. */
const WIND_DOWN_MS = 250;
const CLEARING_ROUNDS = 3;
/** V8 never frees some compiled modules, so a worker whose heap grew by this much is replaced. */
const MAX_HEAP_GROWTH = 128 << 20;

/**
 * @typedef {object} Program What one process would do.
 * @property {(run: Run) => Promise<unknown>} main Settles when the framework has finished.
 * @property {(run: Run) => void} onDry Called when the event loop has run dry.
 * @property {(run: Run, error: unknown) => void} onLateError
 * @property {() => void} onEnd
 * @property {number} [unit] The test file, if it is only ever one.
 * @property {boolean} [exits] Whether the process ends with `main`, whatever is still pending.
 */

class Realm {
  /** A run left something that could not be undone. */
  tainted = false;
  #sources;
  #pending = new Pending();
  /** @type {State | undefined} */
  #state;
  /** @type {{run: Run, program: Program} | undefined} */
  #current;
  #heapLimit = Infinity;

  /**
   * @param {import('../shared/sources.cjs').Sources} sources
   * @param {import('../shared/channel.cjs').Start} start
   * @param {string[]} lateErrors The events of `process` that `onLateError` takes.
   */
  constructor(sources, { root, scratch, setup }, lateErrors) {
    this.#sources = sources;
    /** Where the runner starts. Tests are named from there. */
    this.folder = process.cwd();
    this.disk = new Disk(sources, root, scratch);
    this.modules = new Modules({
      textOf: (path) => this.#current?.run.textOf(path),
      onBuiltin: (object) => this.#state?.watch(object),
      unsure: (reason) => this.#current?.run.unsure(reason),
    });
    install();
    this.#watchEscapes();
    for (const event of lateErrors) {
      process.on(event, (error) => this.#current?.program.onLateError(this.#current.run, error));
    }
    process.execArgv = setup.flags;
    // It would set variables behind the back of `process.env`.
    process.loadEnvFile = () => this.modules.refuse('the code calls process.loadEnvFile');
    intercept(process, 'dlopen', () => {
      if (!this.#current || this.modules.isCompiling()) return;
      this.modules.refuse('a native addon keeps its state for as long as its process');
    });
    process.exit = (code) => {
      this.#current?.run.unsure('the code calls process.exit');
      throw new Error(`process.exit(${code}) was called`);
    };
  }

  #watchEscapes() {
    watchEscapes({
      paths: this.#sources.files,
      onWrite: () => this.disk.willChange(),
      onSpawn: () => {
        this.disk.willChange();
        this.disk.hold(this.#current?.run.mutant ?? null);
        this.#current?.run.spawned();
      },
      onRead: (path) => {
        const run = this.#current?.run;
        if (this.modules.isCompiling()) return run?.textOf(path);
        run?.read.add(path);
        // A test that only looks at the text kills nothing, so it gets the original.
        if (!run?.hasSpawned()) this.disk.hold(null);
        return undefined;
      },
    });
  }

  /** Takes the process as it is now for the state in which every run starts. */
  seal() {
    this.#state = new State();
    this.modules.seal();
  }

  /** Whether mutgrade should replace this worker. */
  isDirty() {
    const heap = getHeapStatistics().used_heap_size;
    this.#heapLimit = Math.min(this.#heapLimit, 2 * heap + MAX_HEAP_GROWTH);
    return this.tainted || heap > this.#heapLimit;
  }

  /**
   * Runs a program with fresh modules, and clears up after it.
   * @param {() => Program} program
   * @param {import('./run.cjs').Task} task
   * @returns {Promise<Run>}
   */
  async execute(program, task) {
    const known = this.modules.learned();
    const run = await this.#executeOnce(program(), new Run(this.#sources, task));
    if (this.modules.learned() === known) return run;
    // To learn about a module, the loader ran it ahead of its turn or left it to Node.
    if (task.mutant === null) return this.execute(program, task);
    this.tainted = true;
    run.ending = { is: 'unsure', reason: 'the mutant imports a module that the original does not' };
    return run;
  }

  /**
   * @param {Program} program
   * @param {Run} run
   */
  async #executeOnce(program, run) {
    this.#current = { run, program };
    probe.allow(run.budget.loops, run.budget.ms);
    if (run.keepGoing?.hurried) probe.hurry();
    probe.onEndless = () => run.endless();
    await this.modules.esModules.linkRequired(program.unit ?? -1);
    // A main module starts outside any promise job, so its `nextTick`s come before its promises.
    const finished = new Promise((resolve) => {
      setImmediate(() => resolve(program.main(run).catch((error) => run.unsure(String(error)))));
    });
    await this.#live(program, run, finished);
    if (!run.ending) this.#exit(run);
    run.close();
    if (run.ending) await within(WIND_DOWN_MS, finished).catch(() => (this.tainted = true));
    program.onEnd();
    const hasFailed = run.ending || run.hasGoneOn;
    if (hasFailed || program.exits || this.#pending.hasHandles()) await this.#closeLeftovers();
    else this.#pending.clear();
    this.#current = undefined;
    this.#reset(run);
    return run;
  }

  /**
   * Waits until the real process would end, or the outcome is known.
   * @param {Program} program
   * @param {Run} run
   * @param {Promise<unknown>} finished
   */
  async #live(program, run, finished) {
    const cut = program.exits ? Promise.race([run.stopped, finished]) : run.stopped;
    let dry;
    do dry = await this.#pending.idle(undefined, cut);
    while (dry && !run.ending && this.#pending.busy());
    if (!run.ending) program.onDry(run);
  }

  /** @param {Run} run */
  #exit(run) {
    try {
      process.emit('exit', Number(process.exitCode ?? 0));
    } catch {
      run.unsure('a listener for `exit` throws');
    }
    if (Number(process.exitCode ?? 0) !== 0) run.unsure('the code sets process.exitCode');
  }

  async #closeLeftovers() {
    for (let round = 0; round < CLEARING_ROUNDS; round++) {
      this.#pending.clear();
      const dry = await this.#pending.idle(WIND_DOWN_MS / CLEARING_ROUNDS);
      if (dry && this.#pending.clear()) return;
    }
    this.tainted = true;
  }

  /** @param {Run} run */
  #reset(run) {
    process.exitCode = undefined;
    this.modules.forget();
    if (!this.#state?.restore()) this.tainted = true;
    run.leaked = this.#state?.changed ?? false;
  }
}

/**
 * Rejects if `promise` has not settled in time.
 * @param {number} ms
 * @param {Promise<unknown>} promise
 */
function within(ms, promise) {
  return new Promise((resolve, reject) => {
    const limit = setTimeout(reject, ms);
    void promise.then(resolve).finally(() => clearTimeout(limit));
  });
}

exports.Realm = Realm;
