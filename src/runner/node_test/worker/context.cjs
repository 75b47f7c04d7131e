// The `t` that a test, a suite or a hook of the stand-in receives.
'use strict';

const assert = require('node:assert');
const real = require('node:test');

/** @typedef {import('./harness.cjs').Harness} Harness */

const ASSERTIONS =
  `deepEqual deepStrictEqual doesNotMatch doesNotReject doesNotThrow equal fail ifError
  match notDeepEqual notDeepStrictEqual notEqual notStrictEqual ok partialDeepStrictEqual rejects
  strictEqual throws`
    .split(/\s+/)
    .filter((name) => name in assert);
const OTHER_ASSERTIONS = ['fileSnapshot', 'snapshot'];
/** Members that only some versions have, or that have no stand-in. */
const OTHER_MEMBERS = ['attempt', 'error', 'filePath', 'passed', 'runOnly', 'waitFor', 'workerId'];

/**
 * A tracker of the real `node:test`, which needs no runner.
 * @param {Harness} harness
 */
function newMockTracker(harness) {
  const tracker = new (Object(real.mock).constructor)();
  tracker.module = () => harness.refuse('mock.module');
  return tracker;
}

class Context {
  /** @type {any} */
  #node;
  /** @type {Record<string, Function> | undefined} */
  #assert;
  /** @type {unknown} */
  #mock;
  /** @type {AbortSignal | undefined} */
  #signal;

  /** @param {import('./node.cjs').Node} node */
  constructor(node) {
    this.#node = node;
  }

  static {
    for (const name of OTHER_MEMBERS) {
      Object.defineProperty(this.prototype, name, {
        /** @this {Context} */
        get() {
          return this.#node.harness.refuse(`t.${name}`);
        },
      });
    }
  }

  /** The test, for members that the context of a suite or a file lacks or treats differently. */
  get #test() {
    return this.#node.onEnd ? this.#node : this.#node.harness.refuse("a suite's context");
  }

  get name() {
    return this.#node.name;
  }

  get fullName() {
    return this.#node.fullName;
  }

  get signal() {
    if (this.#signal) return this.#signal;
    if (this.#test.phase === 'ended') return AbortSignal.abort();
    const controller = new AbortController();
    this.#test.onEnd.unshift(() => controller.abort());
    return (this.#signal = controller.signal);
  }

  get mock() {
    if (this.#mock) return this.#mock;
    const tracker = newMockTracker(this.#test.harness);
    this.#test.onEnd.push(() => tracker.reset());
    return (this.#mock = tracker);
  }

  get assert() {
    if (this.#assert) return this.#assert;
    // As in Node, only a plan made before the first use of `t.assert` counts assertions.
    const { plan, harness } = this.#test;
    /** @type {Record<string, Function>} */
    const methods = Object.create(null);
    for (const name of ASSERTIONS) {
      methods[name] = (/** @type {unknown[]} */ ...args) => {
        if (plan) plan.actual++;
        return Object(assert)[name](...args);
      };
    }
    for (const name of OTHER_ASSERTIONS) methods[name] = () => harness.refuse(`t.assert.${name}`);
    return (this.#assert = methods);
  }

  /**
   * @param {number} expected
   * @param {unknown} [options]
   */
  plan(expected, options) {
    const test = this.#test;
    const isPlain = Number.isInteger(expected) && expected >= 0 && !options && !test.plan;
    if (!isPlain) test.harness.refuse('an unusual plan');
    test.plan = { expected, actual: 0 };
  }

  diagnostic() {
    void this.#test;
  }

  skip() {
    this.#test.skipped = this.#test.harness.forgiving = true;
  }

  todo() {
    this.#test.todo = this.#test.harness.forgiving = true;
  }

  /** @param {unknown[]} args */
  test(...args) {
    const test = this.#test;
    if (test.plan) test.plan.actual++;
    return test.harness.declare(test.constructor, test, args);
  }

  /** @param {unknown[]} args */
  before(...args) {
    this.#test.addHook('before', ...args);
  }

  /** @param {unknown[]} args */
  after(...args) {
    this.#test.addHook('after', ...args);
  }

  /** @param {unknown[]} args */
  beforeEach(...args) {
    this.#test.addHook('beforeEach', ...args);
  }

  /** @param {unknown[]} args */
  afterEach(...args) {
    this.#test.addHook('afterEach', ...args);
  }
}

exports.Context = Context;
exports.newMockTracker = newMockTracker;
