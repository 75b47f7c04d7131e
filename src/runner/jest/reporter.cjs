// A reporter for Jest that writes the result of each test.
'use strict';

const { stripVTControlCharacters } = require('node:util');
const { causeOf } = require('../javascript/shared/failure.cjs');
const { add } = require('../javascript/results.cjs');

/** An error loses its class on the way from a worker, but keeps its words. */
const ASSERTED = /^(\w*Error: )?expect[.(]|^AssertionError|^assert[.(]/;

module.exports = class Reporter {
  /** @param {unknown} _test @param {any} result */
  onTestResult(_test, { testFilePath: path, testResults, testExecError }) {
    if (testExecError) add('failed', { path, cause: testResults.length ? 'exception' : 'load' });
    for (const result of testResults) {
      const { ancestorTitles, title, status, failing, failureDetails, failureMessages } = result;
      const isAsserted = ASSERTED.test(stripVTControlCharacters(failureMessages?.[0] ?? ''));
      const cause = isAsserted ? 'assertion' : causeOf(failureDetails?.[0]);
      const is = status === 'passed' || status === 'failed' ? status : 'skipped';
      const isExpected = failing && is === 'passed';
      add(isExpected ? 'failed-as-expected' : is, { path, titles: [...ancestorTitles, title], cause });
    }
  }

  onRunComplete() {
    add('ended');
  }
};
