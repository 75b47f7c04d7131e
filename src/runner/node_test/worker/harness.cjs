// Stands in for the API of `node:test` while one file runs.
//
// It follows only the rules that all supported versions of Node share. On anything else it calls
// `run.unsure`, and the file goes to the real runner.
'use strict';

const { AsyncLocalStorage } = require('node:async_hooks');
const { newMockTracker } = require('./context.cjs');
const { Suite } = require('./suite.cjs');
const { Test } = require('./test.cjs');

const HOOKS = /** @type {const} */ (['before', 'after', 'beforeEach', 'afterEach']);
const MARKS = ['skip', 'todo', 'only'];
const OPTIONS = new Set([...MARKS, 'concurrency', 'plan', 'timeout']);
/** Parts of the real module, in any version, that have no stand-in. */
const OTHER_PARTS = Object.keys(require('node:test')).filter(
  (name) => ![...HOOKS, ...MARKS, 'describe', 'it', 'mock', 'suite', 'test'].includes(name),
);

/** @typedef {import('../../javascript/realm/run.cjs').Run} Run */

/** @type {AsyncLocalStorage<Suite | Test | undefined>} The suite or test whose code is running. */
const scope = new AsyncLocalStorage();

class Harness {
  /** Whether some test's failure would be forgiven, or is treated differently by versions. */
  forgiving = false;
  scope = scope;
  /** @type {any} */
  #mock;

  /**
   * @param {Run} run
   * @param {number} unit
   * @param {string} file
   */
  constructor(run, unit, file) {
    this.run = run;
    this.unit = unit;
    this.file = file;
    this.root = new Suite(this, undefined, '<root>', {});
  }

  /** What `node:test` exports. */
  api() {
    const [test, suite] = [Test, Suite].map((kind) => this.#declarer(kind));
    Object.assign(test, { describe: suite, it: test, suite, test });
    for (const kind of HOOKS) {
      /** @type {(body: Function, options?: object) => void} */
      Object(test)[kind] = (body, options) => this.#parent().addHook(kind, body, options);
    }
    for (const name of OTHER_PARTS) Object(test)[name] = this.unsupported(name);
    // Importing the module reads this, so it must cost nothing until it is used.
    Object(test).mock = new Proxy(
      {},
      {
        get: (_, key) => {
          const value = (this.#mock ??= newMockTracker(this))[key];
          return typeof value === 'function' ? value.bind(this.#mock) : value;
        },
      },
    );
    return test;
  }

  /** @param {typeof Test | typeof Suite} kind */
  #declarer(kind) {
    /** @param {any[]} args */
    const declare = (...args) => this.declare(kind, this.#parent(), args);
    for (const mark of MARKS) {
      Object(declare)[mark] = (/** @type {any[]} */ ...args) =>
        this.declare(kind, this.#parent(), args, mark);
    }
    return declare;
  }

  #parent() {
    const parent = scope.getStore();
    return parent?.harness === this ? parent : this.root;
  }

  /**
   * @param {typeof Test | typeof Suite} kind
   * @param {Test | Suite} parent
   * @param {any[]} args A name, options and a function, each optional.
   * @param {string} [mark]
   */
  declare(kind, parent, args, mark) {
    const given = args.slice(0, 2).find((arg) => typeof arg === 'object' && arg !== null);
    const options = { ...given, ...(mark && { [mark]: true }) };
    const found = options.fn ?? args.find((arg) => typeof arg === 'function');
    const title = options.name ?? args[0];
    const name = (typeof title === 'string' && title) || found?.name || '<anonymous>';
    this.checkOptions(options);
    const node = new kind(this, parent, name, options, options.skip ? undefined : found);
    return parent.add(node);
  }

  /** @param {Record<string, unknown>} options */
  checkOptions(options) {
    for (const [name, value] of Object.entries(options)) {
      const isPlain = name === 'concurrency' ? value === 1 || !value : OPTIONS.has(name);
      const isOddMark = MARKS.includes(name) && !value && value !== false;
      if (value !== undefined && (!isPlain || isOddMark)) this.refuse(`the option ${name}`);
    }
  }

  /**
   * @param {string} what
   * @returns {never}
   */
  refuse(what) {
    this.run.unsure(`a test uses ${what}`);
    throw new Error(`${what} needs the real runner`);
  }

  /**
   * Something that refuses to be called or looked into.
   * @param {string} what
   */
  unsupported(what) {
    const refuse = () => this.refuse(what);
    return new Proxy(() => {}, { apply: refuse, get: refuse });
  }

  /**
   * @param {unknown} error
   * @param {Test} node
   */
  fail(error, node) {
    if (node.isForgiven()) this.run.unsure('a test that is skipped or still to do fails');
    else this.run.failTest(error, this.file, node.section);
  }

  /** Undoes the file's mocks. */
  release() {
    this.#mock?.reset();
  }
}

exports.Harness = Harness;
