// Writes the results of a real run: a line of JSON as each test starts and ends.
'use strict';

const { openSync, writeSync } = require('node:fs');
const { join, relative } = require('node:path');

const { stringify } = JSON;
const root = process.cwd();
const results = openSync(join(__dirname, '..', 'test-results.jsonl'), 'a');
let hasFailed = false;

/**
 * @param {'started' | 'passed' | 'failed' | 'skipped' | 'failed-as-expected' | 'ended'} is
 * @param {{path?: string, titles?: string[], cause?: string}} [test] Without titles, no test.
 */
function add(is, { path = root, titles, cause } = {}) {
  hasFailed ||= is === 'failed';
  const file = relative(root, path);
  const name = titles && [file, ...titles].join(' > ').toWellFormed();
  writeSync(results, `${stringify({ is, name, file, cause })}\n`);
}

// Coverage is off under a reporter, so it is the code under test that has set this exit code.
process.on('exit', (code) => {
  if ((code || process.exitCode) && !hasFailed) add('failed', { cause: 'exit' });
});

exports.add = add;
