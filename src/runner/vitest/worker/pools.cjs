// Puts a recorder in the place of Vitest's worker pool, to learn how each test file would be run.
'use strict';

const { EventEmitter } = require('node:events');
const { existsSync, readFileSync } = require('node:fs');
const { createRequire } = require('node:module');
const { dirname, join } = require('node:path');
const { pathToFileURL } = require('node:url');

const { Unsure } = require('../../javascript/shared/channel.cjs');

/**
 * @typedef {object} FileTask
 * @property {string} path The test file.
 * @property {any} config The project's, as a worker gets it.
 * @property {any} context What a worker is told in order to run this file alone.
 * @property {any} [startMessage] What a worker is told as it starts, from Vitest 4 on.
 * @property {NodeJS.ProcessEnv} env
 * @property {string[]} execArgv
 */

const REPLIES = { start: 'started', run: 'testfileFinished', stop: 'stopped' };

/**
 * @param {any} context
 * @param {Omit<FileTask, 'path' | 'context'>} how
 * @returns {FileTask[]}
 */
const tasksIn = (context, how) =>
  context.files.map((/** @type {any} */ file) => ({
    ...how,
    path: file.filepath ?? file,
    context: { ...context, files: [file] },
  }));

/**
 * For Vitest 4 and later, whose workers are classes that pass messages.
 * @param {any} api
 */
function recordPool({ ForksPoolWorker, ThreadsPoolWorker }) {
  /** @type {FileTask[]} */
  const tasks = [];
  const recorder = {
    /** @this {any} */
    async start() {
      this.events = new EventEmitter();
    },
    async stop() {},
    deserialize: (/** @type {unknown} */ message) => message,
    /** @this {any} @param {any[]} args */
    on(...args) {
      this.events.on(...args);
    },
    /** @this {any} @param {any[]} args */
    off(...args) {
      this.events.off(...args);
    },
    /** @this {any} @param {{type: keyof typeof REPLIES, context: any}} message */
    send(message) {
      if (message.type === 'start') this.startMessage = message;
      if (message.type === 'run') {
        const { startMessage, env, execArgv } = this;
        // Releases differ in which of the two messages holds these.
        const { config, environment } = { ...startMessage.context, ...message.context };
        const context = { ...message.context, config: undefined, environment };
        tasks.push(...tasksIn(context, { startMessage, env, execArgv, config }));
      }
      const reply = { __vitest_worker_response__: true, type: REPLIES[message.type] };
      queueMicrotask(() => this.events.emit('message', reply));
    },
  };
  for (const { prototype } of [ForksPoolWorker, ThreadsPoolWorker]) {
    Object.assign(prototype, recorder);
  }
  return tasks;
}

/**
 * For Vitest 1 to 3, which use Tinypool.
 * @param {string} manifest Vitest's.
 */
async function recordTinypool(manifest) {
  // Not every release lets `require` resolve any of its files.
  const folders = createRequire(manifest).resolve.paths('tinypool') ?? [];
  const own = folders.map((it) => join(it, 'tinypool/package.json')).find(existsSync);
  if (!own) throw new Unsure('Vitest has no pool that the worker knows');
  const { main } = JSON.parse(readFileSync(own, 'utf8'));
  const { Tinypool } = await import(pathToFileURL(join(dirname(own), main)).href);
  /** @type {FileTask[]} */
  const tasks = [];
  /**
   * @this {any}
   * @param {any} task
   */
  Tinypool.prototype.run = async function (task) {
    const { port, config, ...context } = task;
    port?.close();
    const { env, execArgv } = this.options;
    tasks.push(...tasksIn(context, { config, env, execArgv }));
  };
  Tinypool.prototype.recycleWorkers = async () => {};
  return tasks;
}

exports.recordPool = recordPool;
exports.recordTinypool = recordTinypool;
