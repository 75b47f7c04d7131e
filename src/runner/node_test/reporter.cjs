// A reporter for Node's runner that writes the result of each test.
'use strict';

const { resolve } = require('node:path');
const { fileURLToPath } = require('node:url');
const { causeOf } = require('../javascript/shared/failure.cjs');
const { add } = require('../javascript/results.cjs');

/** @param {AsyncIterable<{type: string, data: any}>} events */
module.exports = async function* call(events) {
  /** @type {string[]} */
  const names = [];
  for await (const { type, data } of events) {
    if (type === 'test:start') names.splice(data.nesting, Infinity, data.name);
    if (type !== 'test:pass' && type !== 'test:fail') continue;
    const { error, type: kind } = data.details;
    const path = data.file?.startsWith('file:') ? fileURLToPath(data.file) : data.file;
    const hasFailed = type === 'test:fail' && !data.todo && error?.failureType !== 'subtestsFailed';
    const cause = causeOf(error?.cause);
    // A file that fails outside its tests, or has none, is reported as a test of its own name.
    if (kind === 'suite' || (data.nesting === 0 && resolve(data.name) === path)) {
      if (hasFailed) add('failed', { path, cause: kind === 'suite' ? cause : 'load' });
      continue;
    }
    const passed = data.expectFailure ? 'failed-as-expected' : 'passed';
    const is = data.skip || data.todo ? 'skipped' : passed;
    const titles = [...names.slice(0, data.nesting), data.name];
    add(hasFailed ? 'failed' : is, { path, titles, cause });
  }
  add('ended');
  yield '';
};
