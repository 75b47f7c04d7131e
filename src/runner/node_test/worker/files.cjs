// Finds the files that `node --test` runs, by the rules of the running version.
'use strict';

const fs = require('node:fs');
const { basename, join, relative, resolve } = require('node:path');
const { Unsure } = require('../../javascript/shared/channel.cjs');

const major = Number.parseInt(process.versions.node);

const SCRIPT = /\.[cm]?js$/;
const TEST_SCRIPT = /^(test(-.+)?|.+[._-]test)\.[cm]?js$/;

/**
 * Node 20 searches folders, and takes every script below one named `test`.
 * @param {string} folder
 * @param {boolean} belowTest
 * @returns {string[]}
 */
function search(folder, belowTest) {
  const wanted = belowTest || basename(folder) === 'test' ? SCRIPT : TEST_SCRIPT;
  return fs.readdirSync(folder).flatMap((name) => {
    const path = join(folder, name);
    if (!fs.statSync(path).isDirectory()) return wanted.test(name) ? [path] : [];
    return name === 'node_modules' ? [] : search(path, wanted === SCRIPT);
  });
}

/**
 * Later versions match globs.
 * @param {string[]} patterns
 * @returns {string[]}
 */
function match(patterns) {
  const types = Object(process.features).typescript ? ',ts,mts,cts' : '';
  const usual = `**/{test,test/**/*,test-*,*[._-]test}.{js,mjs,cjs${types}}`;
  const exclude = (/** @type {string} */ name) => name === 'node_modules';
  return Object(fs).globSync(patterns.length > 0 ? patterns : [usual], { exclude });
}

/** @param {string[]} operands */
function findTestFiles(operands) {
  if (major !== 20 && major < 22) throw new Unsure(`Node ${major} is not supported`);
  const paths = (operands.length > 0 ? operands : ['.']).map((path) => resolve(path));
  const found =
    major === 20
      ? paths.flatMap((path) => (fs.statSync(path).isDirectory() ? search(path, false) : [path]))
      : match(operands);
  if (found.length === 0) throw new Unsure('no test file was found');
  return [...new Set(found)].sort().map((path) => resolve(path));
}

/**
 * What makes the runner take this file and no other, if anything does.
 * @param {string} file
 */
function operandFor(file) {
  const path = `./${relative('.', file)}`;
  // Node's globs have no escape character, and braces are expanded even inside brackets.
  const pattern = path.replace(/[*?[(]/g, '[$&]').replace(/[{}\\]/g, '?');
  if (major === 20 || pattern === path) return path;
  const found = match([pattern]);
  return found.length === 1 && resolve(found[0]) === file ? pattern : undefined;
}

exports.findTestFiles = findTestFiles;
exports.operandFor = operandFor;
