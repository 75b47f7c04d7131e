// Notices the ways in which a test can get at a source file without the worker's loader.
'use strict';

const childProcess = require('node:child_process');
const fs = require('node:fs');
const { syncBuiltinESMExports } = require('node:module');
const { resolve } = require('node:path');
const { fileURLToPath } = require('node:url');
const threads = require('node:worker_threads');

const WRITERS =
  'appendFile copyFile cp link mkdir rename rm rmdir symlink truncate unlink writeFile';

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

/**
 * Intercepts the callback, promise and blocking forms of a function of `fs`.
 * @param {string} name
 * @param {(args: any[]) => void} notice
 */
function interceptForms(name, notice) {
  intercept(fs, name, notice);
  intercept(fs.promises, name, notice);
  intercept(fs, `${name}Sync`, notice);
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
 * @param {() => void} [watch.onWrite] Called before any file or folder is changed.
 */
function watchEscapes({ paths, onSpawn, onRead, onWrite }) {
  const sources = new Set(paths);
  watchSpawns(onSpawn);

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
  for (const name of ['open', 'copyFile']) interceptForms(name, (args) => void reading(args));
  for (const owner of [fs, fs.promises]) intercept(owner, 'readFile', (args) => void reading(args));
  interceptForms('cp', copying);
  intercept(fs, 'readFileSync', (args) => {
    const text = reading(args);
    if (typeof text !== 'string') return undefined;
    return (args[1]?.encoding ?? typeof args[1] === 'string') ? text : Buffer.from(text);
  });
  if (onWrite) watchWrites(onWrite);
  syncBuiltinESMExports();
}

/** @param {() => void} onSpawn Called before a process or a thread starts. */
function watchSpawns(onSpawn) {
  const spawning = () => void onSpawn();
  intercept(childProcess.ChildProcess.prototype, 'spawn', spawning);
  for (const name of ['spawnSync', 'execSync', 'execFileSync']) {
    intercept(childProcess, name, spawning);
  }
  intercept(threads, 'Worker', spawning);
  syncBuiltinESMExports();
}

/** @param {() => void} onWrite */
function watchWrites(onWrite) {
  for (const name of WRITERS.split(' ')) interceptForms(name, () => void onWrite());
  interceptForms('open', ([, flags]) => {
    if (typeof flags === 'string' ? flags !== 'r' : typeof flags === 'number' && flags) onWrite();
  });
}

exports.intercept = intercept;
exports.unwatched = unwatched;
exports.watchEscapes = watchEscapes;
exports.watchSpawns = watchSpawns;
