// Notices the ways in which a test can get at a source file without the worker's loader.
'use strict';

const childProcess = require('node:child_process');
const fs = require('node:fs');
const { syncBuiltinESMExports } = require('node:module');
const { resolve } = require('node:path');
const { fileURLToPath } = require('node:url');
const threads = require('node:worker_threads');

const READERS = ['readFile', 'open', 'copyFile'];
const COPIERS = ['cp'];

let quiet = 0;

/**
 * Runs `action` without reporting what it reads or starts.
 * @template T
 * @param {() => T} action
 */
function unwatched(action) {
  quiet++;
  try {
    return action();
  } finally {
    quiet--;
  }
}

/**
 * Calls `notice` before each call of a function. What it returns, if anything, is the result.
 * @param {any} owner
 * @param {string} name
 * @param {(args: any[]) => unknown} notice
 */
function intercept(owner, name, notice) {
  const original = owner[name];
  /**
   * @this {unknown}
   * @param {any[]} args
   */
  function watched(...args) {
    const result = quiet ? undefined : unwatched(() => notice(args));
    if (new.target) return Reflect.construct(original, args, new.target);
    return result ?? Reflect.apply(original, this, args);
  }
  // `util.promisify` looks for symbols on the function, and classes have static members.
  const { prototype, ...rest } = Object.getOwnPropertyDescriptors(original);
  Object.defineProperties(watched, rest);
  if (prototype) watched.prototype = prototype.value;
  owner[name] = watched;
}

/** @param {unknown} file */
function pathOf(file) {
  if (file instanceof URL) return file.protocol === 'file:' ? fileURLToPath(file) : '';
  return typeof file === 'string' || Buffer.isBuffer(file) ? resolve(file.toString()) : '';
}

/**
 * @param {object} watch
 * @param {string[]} watch.paths The source files.
 * @param {() => void} watch.onSpawn Called before a process or a thread starts.
 * @param {(path: string) => string | void} watch.onRead Called before a source file is read. Text
 *   that it returns is what `readFileSync` gives.
 */
function watchEscapes({ paths, onSpawn, onRead }) {
  const sources = new Set(paths);
  const spawning = () => void onSpawn();
  intercept(childProcess.ChildProcess.prototype, 'spawn', spawning);
  for (const name of ['spawnSync', 'execSync', 'execFileSync']) {
    intercept(childProcess, name, spawning);
  }
  intercept(threads, 'Worker', spawning);

  /** @param {any[]} args */
  const reading = ([file]) => {
    const path = pathOf(file);
    return sources.has(path) ? onRead(path) : undefined;
  };
  /** @param {any[]} args */
  const copying = ([from]) => {
    const top = pathOf(from);
    for (const path of paths) if (`${path}/`.startsWith(`${top}/`)) onRead(path);
  };
  for (const name of [...READERS, ...COPIERS]) {
    const notice = COPIERS.includes(name) ? copying : (/** @type {any[]} */ args) => void reading(args);
    intercept(fs, name, notice);
    intercept(fs.promises, name, notice);
    if (name !== 'readFile') intercept(fs, `${name}Sync`, notice);
  }
  intercept(fs, 'readFileSync', (args) => {
    const text = reading(args);
    if (typeof text !== 'string') return undefined;
    return (args[1]?.encoding ?? typeof args[1] === 'string') ? text : Buffer.from(text);
  });
  syncBuiltinESMExports();
}

module.exports = { unwatched, watchEscapes };
