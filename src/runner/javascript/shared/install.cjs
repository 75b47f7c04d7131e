// Finds the installed framework that the test command would start, and checks its version.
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
 * @param {string} program
 * @param {{name: string, oldest: number, newest: number}} supported Major versions.
 */
function findFramework(program, { name, oldest, newest }) {
  const manifest = createRequire(realpathSync(locate(program))).resolve(`${name}/package.json`);
  const { version } = JSON.parse(readFileSync(manifest, 'utf8'));
  const major = Number.parseInt(version);
  if (!(major >= oldest && major <= newest)) {
    throw new Unsure(`${name} ${version} is not among the versions ${oldest} to ${newest}`);
  }
  return { manifest, major };
}

exports.findFramework = findFramework;
exports.locate = locate;
