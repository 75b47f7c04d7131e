// A test of the stand-in: its hooks, its body, its subtests and its plan.
'use strict';

const { Node } = require('./node.cjs');

/** From this version on, a test waits for subtests that its body did not await. */
const AWAITS_SUBTESTS = Number.parseInt(process.versions.node) >= 24;

/**
 * @typedef {import('./harness.cjs').Harness} Harness
 * @typedef {import('./node.cjs').Options} Options
 * @typedef {import('./suite.cjs').Suite} Suite
 */

class Test extends Node {
  /** @type {{expected: number, actual: number} | undefined} */
  plan;
  /** @type {(() => void)[]} */
  onEnd = [];
  passed = false;
  /** @type {import('../../javascript/realm/run.cjs').Section | undefined} */
  section;
  #body;

  /**
   * @param {Harness} harness
   * @param {Test | Suite} parent
   * @param {string} name
   * @param {Options} options
   * @param {Function} [body]
   */
  constructor(harness, parent, name, options, body = () => {}) {
    super(harness, parent, name, options);
    this.parent = parent;
    this.#body = body;
    if (options.plan) this.context.plan(options.plan);
  }

  /** @param {Test | Suite} child */
  add(child) {
    if (this.phase !== 'running' || this.passed)
      this.harness.refuse('a subtest of a test that has ended');
    this.checkInheritance();
    this.children.push(child);
    return this.enqueue(child);
  }

  /** @override */
  hasOrdinaryTest() {
    return !this.isForgiven();
  }

  async run() {
    const { harness, parent } = this;
    const fail = (/** @type {unknown} */ error) => harness.fail(error, this);
    const wasSkipped = this.skipped;
    const outer = wasSkipped ? undefined : harness.run.begin(harness.unit, this.fullName);
    this.section = harness.run.sections.at(-1);
    this.phase = 'running';
    try {
      if (parent.hooks.before.length > 0) await parent.runBeforeHooks();
      for (const hook of wasSkipped ? [] : parent.eachHooks()[0])
        await this.runHook(hook, this.context);
      if (!harness.run.ending) await this.#runBody();
    } catch (error) {
      fail(error);
      if (this.unfinished > 0) harness.run.unsure('a test fails before its subtests end');
    }
    const afterEach = wasSkipped ? [] : parent.eachHooks()[1];
    if (this.skipped && afterEach.length > 0)
      harness.run.unsure('a test skips itself before a hook');
    await this.cleanUp([...afterEach, ...this.hooks.after], this.context, fail);
    for (const action of this.onEnd) action();
    if (outer) harness.run.resume(outer);
  }

  async #runBody() {
    await this.harness.scope.run(this, () => this.call(this.#body, this.context, this.timeout));
    if (this.unfinished > 0) {
      const isSure = AWAITS_SUBTESTS && this.timeout === undefined;
      if (!isSure) this.harness.run.unsure('a test does not await its subtests');
      await this.drained();
    }
    const { expected, actual } = this.plan ?? {};
    if (expected !== actual) {
      const message = `plan expected ${expected} assertions but received ${actual}`;
      throw Object.assign(new Error(message), { code: 'ERR_ASSERTION' });
    }
    this.passed = !this.harness.run.ending;
  }
}

exports.Test = Test;
