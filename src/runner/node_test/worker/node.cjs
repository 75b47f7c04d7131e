// What the suites and tests of the stand-in share: a place in the tree, hooks, and children in turn.
'use strict';

const { clearTimeout, setTimeout } = require('node:timers');
const { isPromise } = require('node:util').types;
const { Context } = require('./context.cjs');

/**
 * @typedef {import('./harness.cjs').Harness} Harness
 * @typedef {import('./test.cjs').Test} Test
 * @typedef {import('./suite.cjs').Suite} Suite
 * @typedef {'before' | 'after' | 'beforeEach' | 'afterEach'} HookKind
 * @typedef {{body: Function, timeout?: number, once?: Promise<void>}} Hook
 * @typedef {{skip?: unknown, todo?: unknown, timeout?: number, plan?: number}} Options
 */

class Node {
  /** @type {Record<HookKind, Hook[]>} */
  hooks = { before: [], after: [], beforeEach: [], afterEach: [] };
  /** @type {(Test | Suite)[]} */
  children = [];
  /** @type {'declared' | 'running' | 'ended'} */
  phase = 'declared';
  unfinished = 0;
  fullName = '';
  /** @type {Promise<unknown>} Settles when the last child has ended. */
  queue = Promise.resolve();
  /** @type {Context | undefined} */
  #context;
  /** @type {Hook[][] | undefined} The each-hooks inherited when this was declared. */
  #inherited;

  /**
   * @param {Harness} harness
   * @param {Test | Suite | undefined} parent
   * @param {string} name
   * @param {Options} options
   */
  constructor(harness, parent, name, options) {
    this.harness = harness;
    this.parent = parent;
    this.name = name;
    this.fullName = parent?.parent ? `${parent.fullName} > ${name}` : name;
    this.skipped = Boolean(options.skip);
    this.todo = Boolean(options.todo);
    /** @type {number | undefined} */
    this.timeout =
      options.timeout === Infinity ? parent?.timeout : (options.timeout ?? parent?.timeout);
    this.#inherited = parent?.eachHooks();
    harness.forgiving ||= this.todo;
  }

  get context() {
    return (this.#context ??= new Context(this));
  }

  /** @returns {boolean} */
  isForgiven() {
    return this.skipped || this.todo || (this.parent?.isForgiven() ?? false);
  }

  /**
   * The hooks to run before and after each test in this node.
   * @returns {Hook[][]}
   */
  eachHooks() {
    const [before = [], after = []] = this.#inherited ?? [];
    return [before.concat(this.hooks.beforeEach), this.hooks.afterEach.concat(after)];
  }

  /** Node 20 inherits the hooks known at declaration, and later versions those known at the start. */
  checkInheritance() {
    if (this.parent?.eachHooks().flat().length !== this.#inherited?.flat().length) {
      this.harness.refuse('a hook that is declared after the suite that it applies to');
    }
  }

  /**
   * @param {HookKind} kind
   * @param {Function} body
   * @param {{timeout?: number}} [options]
   */
  addHook(kind, body, options) {
    this.harness.checkOptions({ ...options });
    if (this.phase === 'ended' || typeof body !== 'function') this.harness.refuse('a late hook');
    /** @type {Hook} */
    const hook = { body, timeout: options?.timeout };
    this.hooks[kind].push(hook);
    if (kind !== 'before' || this.phase !== 'running') return;
    hook.once = this.runHook(hook, this.context);
    hook.once.catch((error) => this.failBefore(error));
  }

  /**
   * @param {Hook} hook
   * @param {unknown} context
   */
  runHook(hook, context) {
    // Tests and hooks that a hook declares belong to no suite that is modelled here.
    const inHook = new HookScope(this.harness);
    return this.harness.scope.run(/** @type {any} */ (inHook), () =>
      this.call(hook.body, context, hook.timeout),
    );
  }

  async runBeforeHooks() {
    for (const hook of this.hooks.before) await (hook.once ??= this.runHook(hook, this.context));
  }

  /**
   * Runs clean-up hooks even when the run has stopped, so that they close what they opened.
   * @param {Hook[]} hooks
   * @param {unknown} context
   * @param {(error: unknown) => void} onError
   */
  async cleanUp(hooks, context, onError) {
    for (const hook of hooks) await this.runHook(hook, context).catch(onError);
  }

  /**
   * Versions agree on a failed `before` hook only where it keeps an ordinary test from running.
   * @param {unknown} error
   */
  failBefore(error) {
    const { run } = this.harness;
    if (run.keepGoing) run.unsure('a hook fails, and versions differ on the tests that fail with it');
    else if (this.hasOrdinaryTest()) run.fail(error);
    else run.unsure('a hook fails where no test depends on it');
  }

  /** @returns {boolean} */
  hasOrdinaryTest() {
    return this.children.some((child) => child.phase !== 'ended' && child.hasOrdinaryTest());
  }

  /**
   * Calls a test's or a hook's function, and waits for its promise or its callback.
   * @param {Function} body
   * @param {unknown} context
   * @param {number} [timeout]
   * @returns {Promise<void>}
   */
  call(body, context, timeout = Infinity) {
    const { run } = this.harness;
    /** @type {NodeJS.Timeout | undefined} */
    let limit;
    const ended = new Promise((resolve, reject) => {
      if (timeout !== Infinity) {
        limit = setTimeout(
          () => reject(new Error(`test timed out after ${timeout}ms`)),
          timeout,
        ).unref();
      }
      const result =
        body.length === 2
          ? body.call(context, context, callback(resolve, reject))
          : body.call(context, context);
      if (body.length === 2) {
        if (isPromise(result)) this.harness.refuse('both a callback and a promise');
      } else if (result === undefined) {
        resolve(undefined);
      } else {
        Promise.resolve(result).then(resolve, reject);
      }
      // What a stopped run was waiting for may never come.
      if (!run.ending && (body.length === 2 || result !== undefined))
        void run.stopped.then(resolve);
    });
    return limit ? ended.finally(() => clearTimeout(limit)) : ended;
  }

  /**
   * Runs a child when those before it have ended: at once, if there are none.
   * @param {Test | Suite} child
   */
  enqueue(child) {
    const start = async () => {
      try {
        if (!this.harness.run.ending) await child.run();
      } catch (error) {
        this.harness.run.unsure(String(error));
      }
      child.phase = 'ended';
      if (--this.unfinished === 0) this.onDrained();
    };
    const isFree = this.unfinished++ === 0 && this.parent !== undefined;
    return (this.queue = isFree ? start() : this.queue.then(start));
  }

  onDrained() {}

  async drained() {
    for (let seen; seen !== this.queue;) await (seen = this.queue);
  }
}

/** The scope of a hook's own code. */
class HookScope {
  /** @param {Harness} harness */
  constructor(harness) {
    this.harness = harness;
  }

  add() {
    this.harness.refuse('a test that a hook declares');
  }

  addHook() {
    this.harness.refuse('a hook that a hook declares');
  }

  eachHooks() {
    return [];
  }
}

/**
 * @param {(value: undefined) => void} resolve
 * @param {(error: unknown) => void} reject
 */
function callback(resolve, reject) {
  let calls = 0;
  return (/** @type {unknown} */ error) => {
    if (++calls === 2) throw new Error('callback invoked multiple times');
    if (error) reject(error);
    else resolve(undefined);
  };
}

exports.Node = Node;
