// Finds the installed framework that the test command would start.
'use strict';

const { existsSync, readFileSync, realpathSync } = require('node:fs');
const { createRequire } = require('node:module');
const { delimiter, resolve } = require('node:path');

const { Unsure } = require('./channel.cjs');

/**
 * The program's file, as a shell finds it.
 * @param {string} program
 */
function locate(program) {
  const folders = program.includes('/') ? ['.'] : (process.env.PATH ?? '').split(delimiter);
  const found = folders.map((folder) => resolve(folder, program)).find((path) => existsSync(path));
  if (!found) throw new Unsure(`${program} is not installed`);
  return found;
}

/**
 * A release is fit if it has the parts that the worker uses, whatever its number.
 * @param {string} program
 * @param {string} name Its package.
 */
function findFramework(program, name) {
  const manifest = createRequire(realpathSync(locate(program))).resolve(`${name}/package.json`);
  const { version } = JSON.parse(readFileSync(manifest, 'utf8'));
  /** @param {Record<string, unknown>} parts By name. */
  const need = (parts) => {
    const missing = Object.keys(parts).find((part) => !parts[part]);
    if (missing) throw new Unsure(`${name} ${version} has no ${missing}`);
  };
  return { manifest, need };
}

exports.findFramework = findFramework;
exports.locate = locate;
