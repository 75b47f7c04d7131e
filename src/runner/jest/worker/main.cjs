// The Jest worker: runs test files in Jest's own environments, and keeps those open where it can.
'use strict';

const { relative } = require('node:path');
const v8 = require('node:v8');
const { runInNewContext } = require('node:vm');

const { Deadlines } = require('../../javascript/files/deadlines.cjs');
const { Log } = require('../../javascript/files/log.cjs');
const { kindOfRead } = require('../../javascript/files/readers.cjs');
const { serveUnits } = require('../../javascript/files/serve.cjs');
const { Unsure } = require('../../javascript/shared/channel.cjs');
const { watchEscapes } = require('../../javascript/shared/escapes.cjs');
const { Leftovers } = require('./leftovers.cjs');
const { launch } = require('./launch.cjs');
const { Realm } = require('./realm.cjs');
const { defineRuntime } = require('./runtime.cjs');
const { Transforms } = require('./transforms.cjs');

/** Each open environment holds several megabytes. */
const MAX_OPEN_REALMS = 24;
/** Node never frees some of what a closed environment compiled. */
const MAX_HEAP_GROWTH = 400 << 20;
/** With less, it would collect garbage after nearly every run. */
const MIN_HEAP_ROOM = 100 << 20;
const OWN_READERS =
  /\/node_modules\/(@jest\/[\w-]+|jest-(haste-map|message-util|runner|snapshot)|source-map-support)\/(?!node_modules\/)/;

const heapUsed = () => v8.getHeapStatistics().used_heap_size;

/** An endless loop can leave much garbage, and a new worker has to transform every file again. */
function heapAfterCollecting() {
  v8.setFlagsFromString('--expose-gc');
  const collect = runInNewContext('gc');
  if (!globalThis.gc) v8.setFlagsFromString('--no-expose-gc');
  collect();
  return heapUsed();
}

/**
 * What every realm shares.
 * @typedef {object} Shared
 * @property {import('./launch.cjs').Session} session
 * @property {Transforms} transforms
 * @property {Deadlines} deadlines
 * @property {() => void} onAddon Called when a test loads a native addon.
 */

class JestRunner {
  /** @type {Map<number, Realm>} The least recently used comes first. */
  #realms = new Map();
  /** @type {Log | undefined} */
  #log;
  /** @type {Set<string>} */
  #loadedByNode = new Set();
  #sources;
  #heapLimit = Infinity;
  #mustBeReplaced = false;
  /** @type {string[]} */
  units = [];
  sharesAddons = true;
  /** @type {Shared} */
  #shared = /** @type {any} */ (undefined);
  /** @type {Leftovers} */
  #leftovers = /** @type {any} */ (undefined);

  /** @param {import('../../javascript/shared/sources.cjs').Sources} sources */
  constructor(sources) {
    this.#sources = sources;
  }

  /** @param {import('../../javascript/files/serve.cjs').Command} command */
  async open(command) {
    const transforms = new Transforms(this.#sources);
    const deadlines = new Deadlines();
    watchEscapes({
      paths: this.#sources.files,
      onSpawn: () => {
        if (transforms.isBusy) return;
        deadlines.blind = true;
        this.#log?.spawned();
      },
      onRead: (path) => this.#noticeRead(path, transforms.isBusy),
    });
    const session = await launch(command);
    const onAddon = () => {
      // Every environment gets the one instance that this process holds.
      this.#mustBeReplaced = true;
      this.#log?.loadsAddon();
    };
    this.#shared = { session, transforms, deadlines, onAddon };
    defineRuntime(this.#shared);
    this.#leftovers = await Leftovers.start(session);
    this.units = session.tests.map(({ path }) => relative('.', path));
    return this;
  }

  /** @param {string} path @param {boolean} transforming */
  #noticeRead(path, transforming) {
    const kind = kindOfRead(OWN_READERS);
    if (kind === 'loadedByNode' || (kind && !this.#log)) this.#loadedByNode.add(path);
    else if (kind && !transforming) this.#log?.touched(kind, path);
  }

  /**
   * @param {number} unit
   * @param {import('../../javascript/files/log.cjs').Job} job
   * @returns {Promise<import('../../javascript/files/serve.cjs').Result>}
   */
  async run(unit, job) {
    const { session, transforms, deadlines } = this.#shared;
    const kept = this.#realms.get(unit);
    const realm = kept ?? new Realm(session, session.tests[unit]);
    this.#realms.delete(unit);
    transforms.select(job.mutant);
    const log = (this.#log = new Log(job));

    await this.#leftovers.watch(log, async () => {
      await new Promise((resolve, reject) => {
        deadlines.onStuck = () => reject(new Unsure('the tests wait for something that never comes'));
        realm.run(log).then(resolve, reject);
      });
      deadlines.onStuck = () => {};
      // What is still pending must meet a torn-down environment, as it would in Jest.
      if (this.#leftovers.isPending() || !realm.reset()) await realm.close();
    });
    if (deadlines.expired) log.doubt('a test ran out of time');
    const outcome = log.close();
    deadlines.reset();
    if (!(await this.#leftovers.clear())) {
      if (job.mutant === null) throw new Unsure(`${this.units[unit]} leaves something open`);
      this.#mustBeReplaced = true;
    }
    if (realm.isOpen) this.#realms.set(unit, realm);
    if (this.#realms.size > MAX_OPEN_REALMS) await this.discard([...this.#realms.keys()][0]);
    return { ...outcome, realm: kept ? 'reset' : 'new', taints: false };
  }

  /** @param {number} unit */
  async discard(unit) {
    await this.#realms.get(unit)?.close();
    this.#realms.delete(unit);
  }

  usedOutsideTests() {
    return this.#sources.files.filter((path) => this.#loadedByNode.has(path) || require.cache[path]);
  }

  isWornOut() {
    if (this.#heapLimit === Infinity) this.#heapLimit = 2 * heapUsed() + MAX_HEAP_GROWTH;
    const isFull = heapUsed() > this.#heapLimit && heapAfterCollecting() > this.#heapLimit - MIN_HEAP_ROOM;
    return this.#mustBeReplaced || isFull;
  }

  get unfitReason() {
    return this.#shared.session.unfitReason;
  }

  close() {
    return this.#shared.session.finish();
  }
}

void serveUnits((command, sources) => new JestRunner(sources).open(command));
