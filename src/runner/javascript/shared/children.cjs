// Shows what the processes and threads that tests start reach, through probes in the files on disk.
'use strict';

const { readFileSync, writeFileSync } = require('node:fs');
const { join } = require('node:path');
const { unwatched } = require('./escapes.cjs');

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

class Children {
  #sources;
  #log;

  /**
   * @param {import('./sources.cjs').Sources} sources
   * @param {string} scratch
   */
  constructor(sources, scratch) {
    this.#sources = sources;
    this.#log = join(scratch, 'trace.log');
  }

  /** Makes every source on disk log what is reached in it. */
  follow() {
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
}

exports.Children = Children;
