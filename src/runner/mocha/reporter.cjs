// A reporter for Mocha that writes the result of each test.
'use strict';

const { testOf } = require('./worker/blame.cjs');
const { causeOf, failed } = require('../javascript/shared/failure.cjs');
const { add } = require('../javascript/results.cjs');

const log = console.log.bind(console);

/** @param {any} test */
const describe = (test) => ({ path: test.file, titles: test.titlePath() });

module.exports = class Reporter {
  /** @param {any} runner */
  constructor(runner) {
    /** @type {Map<any, {is: 'passed' | 'failed' | 'skipped', cause?: string}>} */
    const outcomes = new Map();
    // A hook can still fail a test that has passed, so each is written when the next begins.
    const flush = () => {
      for (const [test, { is, cause }] of outcomes) add(is, { ...describe(test), cause });
      outcomes.clear();
    };
    runner.on('test', (/** @type {any} */ test) => {
      flush();
      add('started', describe(test));
    });
    runner.on('pass', (/** @type {any} */ test) => outcomes.set(test, { is: 'passed' }));
    runner.on('pending', (/** @type {any} */ test) => outcomes.set(test, { is: 'skipped' }));
    runner.on('fail', (/** @type {any} */ runnable, /** @type {unknown} */ error) => {
      const [test, cause] = [testOf(runnable), causeOf(error)];
      log(failed(error).output);
      if (!test) add('failed', { cause });
      else if (outcomes.get(test)?.is !== 'failed') outcomes.set(test, { is: 'failed', cause });
    });
    runner.on('end', () => {
      flush();
      add('ended');
    });
  }
};
