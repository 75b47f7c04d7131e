// A `describe` of the stand-in or, with no parent, the file itself.
'use strict';

const { clearTimeout, setTimeout } = require('node:timers');
const { Node } = require('./node.cjs');

/**
 * @typedef {import('./harness.cjs').Harness} Harness
 * @typedef {import('./node.cjs').Options} Options
 * @typedef {import('./test.cjs').Test} Test
 */

class Suite extends Node {
  /** @type {Promise<unknown> | undefined} */
  #built;
  #isOpen = true;
  /** @type {Node['phase']} */
  phase = this.parent ? 'declared' : 'running';

  /**
   * @param {Harness} harness
   * @param {Test | Suite | undefined} parent
   * @param {string} name
   * @param {Options} options
   * @param {Function} [body]
   */
  constructor(harness, parent, name, options, body) {
    super(harness, parent, name, options);
    if (!body) return;
    const build = async () => harness.scope.run(this, () => body.call(this.context, this.context));
    this.#built = build().then(
      () => (this.#isOpen = false),
      () => harness.run.unsure('the body of a suite throws'),
    );
  }

  /** @param {Test | Suite} child */
  add(child) {
    if (!this.#isOpen) this.harness.refuse('a test that is declared after its suite was closed');
    this.children.push(child);
    return this.parent ? Promise.resolve() : this.enqueue(child);
  }

  async run() {
    const { harness } = this;
    await this.#built;
    this.checkInheritance();
    this.phase = 'running';
    try {
      await this.parent?.runBeforeHooks();
      await this.runBeforeHooks();
    } catch (error) {
      this.failBefore(error);
    }
    const tooSlow = () => harness.run.unsure('a suite outlasts its timeout');
    const limit =
      this.timeout === undefined ? undefined : setTimeout(tooSlow, this.timeout).unref();
    for (const child of this.children) void this.enqueue(child);
    await this.drained();
    clearTimeout(limit);
    await this.#runAfterHooks();
  }

  /**
   * The file's `after` hooks run as soon as no test is left.
   * @override
   */
  onDrained() {
    if (this.parent || this.hooks.after.length === 0) return;
    this.#isOpen = false;
    this.phase = 'ended';
    this.queue = this.queue.then(() => this.#runAfterHooks());
  }

  async #runAfterHooks() {
    this.unfinished++;
    const fail = () => this.harness.run.unsure("a suite's `after` hook fails");
    await this.cleanUp(this.hooks.after, this.context, fail);
    this.unfinished--;
  }
}

exports.Suite = Suite;
