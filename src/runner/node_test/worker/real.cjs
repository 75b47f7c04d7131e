// Runs one test file with the real runner, on the sources as they are on disk.
'use strict';

const { spawnSync } = require('node:child_process');
const { readFileSync, writeFileSync } = require('node:fs');
const { join } = require('node:path');
const { pathToFileURL } = require('node:url');
const { NOT_COMPILED } = require('../../javascript/realm/run.cjs');
const { unwatched } = require('../../javascript/shared/escapes.cjs');
const { operandFor } = require('./files.cjs');

const COMPILE_ERROR = /^(SyntaxError\b|.*Transform failed with)/m;
const MAX_STDERR = 2000;

/**
 * @typedef {import('../../javascript/realm/run.cjs').Run} Run
 * @typedef {object} Result A line from `reporter.cjs`.
 * @property {string} [stderr]
 * @property {string} name
 * @property {number} ms
 * @property {boolean} isSuite
 * @property {boolean} isFile
 * @property {boolean} isInherited Whether it failed only because a test inside it did.
 * @property {string} [signal]
 * @property {object} [error]
 */

class RealRunner {
  #command;
  #results;
  #env = { ...process.env };

  /**
   * @param {string[]} command The user's, up to its files.
   * @param {string} scratch
   */
  constructor(command, scratch) {
    this.#results = join(scratch, 'results.jsonl');
    this.#command = [
      ...command,
      `--test-reporter=${pathToFileURL(join(__dirname, 'reporter.cjs')).href}`,
      `--test-reporter-destination=${this.#results}`,
    ];
  }

  /**
   * @param {Run} run
   * @param {number} unit
   * @param {string} file
   */
  execute(run, unit, file) {
    const operand = operandFor(file);
    if (!operand) return run.unsure(`no pattern matches only ${file}`);
    const { status, results } = unwatched(() => this.#spawn(operand));
    run.begin(unit);
    run.spawned();
    const tests = results.filter((it) => it.stderr === undefined && !it.isSuite && !it.isFile);
    const sections = tests.map(({ name, ms }) => ({ unit, name, ms, sites: [], spawns: true }));
    run.sections = run.sections.concat(sections);
    if (status === 0) return undefined;
    const failures = results.filter(({ error, isInherited }) => error && !isInherited);
    if (failures.length === 0) return run.unsure('the runner failed, but no test did');
    for (const failure of failures.filter(({ isFile }) => !isFile)) {
      run.failTest(failure.error, file, sections[tests.indexOf(failure)]);
    }
    const death = failures.find(({ isFile }) => isFile);
    if (!death) return undefined;
    const stderr = results.map((it) => it.stderr ?? '').join('');
    if (COMPILE_ERROR.test(stderr)) return run.unsure(NOT_COMPILED);
    return run.fail(stderr.slice(-MAX_STDERR), causeOfDeath(death, stderr, tests.length));
  }

  /** @param {string} operand */
  #spawn(operand) {
    const [program, ...args] = this.#command;
    writeFileSync(this.#results, '');
    const { status } = spawnSync(program, [...args, operand], { env: this.#env, stdio: 'ignore' });
    // A runner that was killed leaves its last line unfinished.
    const lines = readFileSync(this.#results, 'utf8').split('\n').slice(0, -1);
    return { status, results: lines.map((line) => /** @type {Result} */ (JSON.parse(line))) };
  }
}

/**
 * @param {Result} file
 * @param {string} stderr
 * @param {number} testsEnded
 */
function causeOfDeath({ signal }, stderr, testsEnded) {
  if (signal) return stderr.includes('out of memory') ? 'memory' : 'crash';
  return testsEnded > 0 ? 'exception' : 'load';
}

exports.RealRunner = RealRunner;
