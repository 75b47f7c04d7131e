// Tells whether any file has been written since some moment, by whatever means.
'use strict';

const { lstatSync, readdirSync, writeFileSync } = require('node:fs');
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

exports.fileTime = fileTime;
exports.hasChanged = hasChanged;
