// Ends a test's time limit early when nothing is left that could let the test finish.
'use strict';

const { setTimeout, clearTimeout } = require('node:timers');

const sample = setTimeout(() => {});
clearTimeout(sample);
/** @type {NodeJS.Timeout} */
const timerPrototype = Object.getPrototypeOf(sample);
const { unref } = timerPrototype;
/** A later `toString` counts the function's code as reached. */
const { toString } = Function.prototype;

/** @param {NodeJS.Timeout} timer */
const isOver = (timer) => Reflect.get(timer, '_destroyed') === true;

/**
 * A framework's time limits are kept from holding the event loop open. If the loop then runs dry,
 * only an unreferenced timer could still wake the test; with none, its limit is sure to expire.
 */
class Deadlines {
  /** @type {Map<NodeJS.Timeout, () => void>} */
  #limits = new Map();
  /** @type {Set<NodeJS.Timeout>} */
  #unreferenced = new Set();
  /** Whether a limit really ran out since `reset`, which a busy machine can cause. */
  expired = false;
  /** Whether something that this class cannot see, such as a child process, may wake a test. */
  blind = false;
  /** Called when the tests wait for ever, with no limit to end the wait. */
  onStuck = () => {};

  constructor() {
    const unreferenced = this.#unreferenced;
    /** @this {NodeJS.Timeout} */
    timerPrototype.unref = function () {
      unreferenced.add(this);
      return unref.call(this);
    };
    process.on('beforeExit', () => this.#ranDry());
  }

  /**
   * A `setTimeout` that takes over the framework's own timers, known by their callback's text.
   * One that is not recognised is simply waited for.
   * @param {typeof globalThis.setTimeout} ordinary
   * @param {{limit: RegExp, chore?: RegExp}} kinds A chore is one that no test waits for.
   */
  intercept(ordinary, { limit, chore }) {
    return new Proxy(ordinary, {
      apply: (target, self, args) => {
        const [callback, ms] = args;
        const text = typeof callback === 'function' ? toString.call(callback) : '';
        if (limit.test(text)) return this.#limit(callback, ms);
        if (chore?.test(text)) return unref.call(setTimeout(callback, ms));
        return Reflect.apply(target, self, args);
      },
    });
  }

  /**
   * The `clearTimeout` that goes with `intercept`, where the ordinary one is not Node's.
   * @param {typeof globalThis.clearTimeout} ordinary
   * @returns {(timer: any) => void}
   */
  interceptClear(ordinary) {
    return (timer) => (this.#limits.delete(timer) ? clearTimeout(timer) : ordinary(timer));
  }

  /** Cancels what the last run left behind. */
  reset() {
    for (const timer of [...this.#limits.keys(), ...this.#unreferenced]) clearTimeout(timer);
    this.#limits.clear();
    this.#unreferenced.clear();
    this.expired = false;
    this.blind = false;
  }

  /** @param {() => void} callback @param {number} ms */
  #limit(callback, ms) {
    const timer = setTimeout(() => {
      this.expired = true;
      callback();
    }, ms);
    // A runner may unreference its limits too, which must not count as a test's doing.
    timer.unref = unref;
    this.#limits.set(timer.unref(), callback);
    return timer;
  }

  #ranDry() {
    const running = [...this.#limits].filter(([timer]) => !isOver(timer));
    const wakers = [...this.#unreferenced].filter((timer) => !isOver(timer));
    if (running.length === 0) {
      this.onStuck();
    } else if (this.blind || wakers.length > 0 || running.length > 1) {
      for (const [timer] of running) timer.ref();
    } else {
      const [[timer, callback]] = running;
      clearTimeout(timer);
      setTimeout(callback);
    }
  }
}

exports.Deadlines = Deadlines;
