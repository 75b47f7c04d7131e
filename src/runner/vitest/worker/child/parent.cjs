// The link to the process that holds Vite. It also answers the calls that Vitest's worker makes.
'use strict';

const { isBuiltin } = require('node:module');
const { setImmediate } = require('node:timers');

const { stringify } = JSON;
const send = /** @type {(message: unknown) => void} */ (process.send?.bind(process));
const channel = /** @type {NonNullable<typeof process.channel>} */ (process.channel);
const exit = process.exit.bind(process);

/** The calls that need Vite. The others only report progress. */
const FORWARDED = new Set(['fetch', 'getSourceMap', 'resolve', 'resolveId', 'resolveSnapshotPath']);
const VITEST = /^vitest(\/|$)|\/node_modules\/(vitest|@vitest\/[\w-]+)\/(?!node_modules\/)/;

class Parent {
  /** @type {Map<number, (reply: any) => void>} */
  #waiting = new Map();
  /** @type {Map<string, Promise<any>>} */
  #answers = new Map();
  #calls = 0;
  /** @type {(error: unknown) => void} */
  onUnhandledError = () => {};
  /** @type {(id: string) => unknown} Gets each module that is left to Node, which loads it once. */
  onExternal = () => {};

  /**
   * The channel is referenced only while a message is awaited, so that a run's loop can run dry.
   * @param {{onStart: (start: any) => void, onRun: (run: any) => Promise<unknown>}} handlers
   */
  constructor({ onStart, onRun }) {
    process.on('disconnect', () => exit(1));
    process.on('message', async (/** @type {any} */ { start, run, reply }) => {
      if (reply) return this.#waiting.get(reply.id)?.(reply);
      channel.unref();
      if (start) onStart(start);
      else send({ report: await onRun(run) });
      channel.ref();
    });
  }

  forgetModules() {
    this.#answers.clear();
  }

  /**
   * @param {any} request In the form that Vitest's `birpc` gives it.
   * @param {(response: unknown) => void} respond
   */
  answer({ t: type, i: id, m: method, a: args }, respond) {
    if (type !== 'q') return;
    const answered = FORWARDED.has(method) ? this.#ask(method, args) : this.#take(method, args);
    if (id) void answered.then(({ result, error }) => respond({ t: 's', i: id, r: result, e: error }));
  }

  /** @param {string} method @param {any[]} args */
  #take(method, args) {
    if (method === 'onUnhandledError') this.onUnhandledError(args[0]);
    const isNote = method === 'onTaskArtifactRecord' || method === 'onTestAnnotate';
    const result = method === 'getCountOfFailedTests' ? 0 : isNote ? args[1] : undefined;
    // A real answer takes a turn of the event loop, in which the tests' own callbacks run.
    return new Promise((resolve) => setImmediate(resolve, { result }));
  }

  /** @param {string} method @param {any[]} args */
  async #ask(method, args) {
    if (method === 'fetch' && args[3]?.cached) return { result: { cache: true } };
    const key = stringify([method, args]);
    if (!this.#answers.has(key)) this.#answers.set(key, this.#call(method, args));
    const { result, error } = await this.#answers.get(key);
    const external = result?.externalize;
    if (external && !isBuiltin(external) && !VITEST.test(external)) await this.onExternal(external);
    return { result: result && typeof result === 'object' ? { ...result } : result, error };
  }

  /** @param {string} method @param {any[]} args */
  #call(method, args) {
    const id = this.#calls++;
    channel.ref();
    send({ call: { id, method, args } });
    return new Promise((resolve) => {
      this.#waiting.set(id, (reply) => {
        this.#waiting.delete(id);
        if (this.#waiting.size === 0) channel.unref();
        resolve(reply);
      });
    });
  }
}

exports.Parent = Parent;
