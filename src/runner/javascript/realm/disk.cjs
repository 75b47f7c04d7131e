// The sandbox as other processes see it: the sources on disk, and the files that tests leave.
'use strict';

const { lstatSync, readFileSync, readdirSync, writeFileSync } = require('node:fs');
const { join } = require('node:path');
const { unwatched } = require('../shared/escapes.cjs');

const NOT_WATCHED = new Set(['.git', 'node_modules']);

/**
 * Its text is appended to each source file, so that any process or thread that loads the file
 * logs what it reaches, whatever its loader and its environment.
 * @param {number} site
 */
function __mutgradeTrace(site) {
  const host = Object(globalThis.process);
  const key = Symbol.for('mutgrade.trace');
  if (!host[key]) {
    const { openSync, writeSync } = host.getBuiltinModule('node:fs');
    const value = { seen: new Set(), log: openSync('MUTGRADE_LOG', 'a'), writeSync };
    Object.defineProperty(host, key, { value });
    // A function's text may be compiled where this function is not known.
    /** @type {(call: string, digits: string) => string} */
    const logNow = (_, digits) => `${__mutgradeTrace(Number(digits))}`;
    /** @type {(toString: Function, self: unknown) => string} */
    const apply = (toString, self) => toString.call(self).replace(/__mutgradeTrace\((\d+)\)/g, logNow);
    Reflect.set(Function.prototype, 'toString', new Proxy(Function.prototype.toString, { apply }));
  }
  const { seen, log, writeSync } = host[key];
  if (!seen.has(site) && seen.add(site)) writeSync(log, `${site}\n`);
}

class Disk {
  #sources;
  #root;
  #log;
  /** @type {number | null} */
  #mutant = null;
  /** @type {string | undefined} */
  #before;

  /**
   * @param {import('../shared/sources.cjs').Sources} sources
   * @param {string} root
   * @param {string} scratch
   */
  constructor(sources, root, scratch) {
    this.#sources = sources;
    this.#root = root;
    this.#log = join(scratch, 'trace.log');
  }

  /** To be called when mutgrade has reset the sandbox. */
  wasReset() {
    this.#mutant = null;
    this.#before = undefined;
  }

  /**
   * Makes the sources on disk hold this mutant, or none.
   * @param {number | null} mutant
   */
  hold(mutant) {
    const old = this.#mutant;
    if (mutant === old) return;
    this.#mutant = mutant;
    unwatched(() => {
      if (old !== null) this.#sources.restore(this.#sources.fileOf(old));
      if (mutant !== null) this.#sources.write(mutant);
    });
  }

  /** Makes every source on disk log what is reached in it. */
  trace() {
    const log = JSON.stringify(this.#log);
    const tracer = String(__mutgradeTrace).replace("'MUTGRADE_LOG'", () => log);
    unwatched(() => {
      writeFileSync(this.#log, '');
      for (const path of this.#sources.files) {
        writeFileSync(path, `${this.#sources.traced(path, __mutgradeTrace.name)}\n;${tracer}\n`);
      }
    });
  }

  /** The sites logged since the last call. */
  drain() {
    return unwatched(() => {
      const lines = readFileSync(this.#log, 'utf8').split('\n').filter(Boolean);
      if (lines.length > 0) writeFileSync(this.#log, '');
      return [...new Set(lines)].map(Number);
    });
  }

  /** To be called before tests get a chance to write. */
  willChange() {
    this.#before ??= this.#describe(this.#root);
  }

  /** Whether tests have left the project's files changed since the last reset. */
  hasChanged() {
    return this.#before !== undefined && this.#before !== this.#describe(this.#root);
  }

  /**
   * @param {string} folder
   * @returns {string}
   */
  #describe(folder) {
    const entries = readdirSync(folder, { withFileTypes: true }).map((entry) => {
      const path = join(folder, entry.name);
      if (NOT_WATCHED.has(entry.name) || this.#sources.has(path)) return '';
      if (entry.isDirectory()) return `${entry.name}/(${this.#describe(path)})`;
      return `${entry.name}/${lstatSync(path, { throwIfNoEntry: false })?.ctimeMs}`;
    });
    return entries.join('/');
  }
}

exports.Disk = Disk;
