// Tells whether any file has been written or read since some moment, by whatever means.
'use strict';

const { lstatSync, readFileSync, readdirSync, statSync, utimesSync, writeFileSync } = require('node:fs');
const { join } = require('node:path');

const { unwatched } = require('../shared/escapes.cjs');

const NOT_WATCHED = new Set(['.git', 'node_modules']);

/**
 * The time by the clock of the file system, which lags behind that of the process.
 * @param {string} scratch
 */
function fileTime(scratch) {
  const path = join(scratch, 'clock');
  unwatched(() => writeFileSync(path, 'now'));
  return lstatSync(path).ctimeMs;
}

/**
 * @param {string} folder
 * @param {number} since A `fileTime`.
 * @param {string[]} [caches] Folders to pass over.
 * @returns {boolean}
 */
function hasChanged(folder, since, caches = []) {
  return readdirSync(folder, { withFileTypes: true }).some((entry) => {
    const path = join(folder, entry.name);
    if (NOT_WATCHED.has(entry.name) || caches.includes(path)) return false;
    if (entry.isDirectory()) return hasChanged(path, since, caches);
    return (lstatSync(path, { throwIfNoEntry: false })?.ctimeMs ?? since) >= since;
  });
}

/**
 * @param {string[]} paths
 * @returns {() => string[]} Gives those that have been read since: all, where the file system
 *   keeps no access times.
 */
function watchReads(paths) {
  const forget = (/** @type {string} */ path) => utimesSync(path, 0, statSync(path).mtime);
  const wasRead = (/** @type {string} */ path) => statSync(path).atimeMs !== 0;
  const keepsTimes = paths.slice(0, 1).every((path) => {
    forget(path);
    unwatched(() => readFileSync(path));
    return wasRead(path);
  });
  paths.forEach(forget);
  return () => (keepsTimes ? paths.filter(wasRead) : paths);
}

exports.fileTime = fileTime;
exports.hasChanged = hasChanged;
exports.watchReads = watchReads;
