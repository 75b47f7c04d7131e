// Runs every test file on the real runner in one process, as a quicker form of the baseline.
//
// The survey shows that each file passes by itself; this shows that the real runner agrees. Only if
// all went well does it write, to the file named by its first argument, about how many milliseconds
// the real command takes.
'use strict';

const { writeFileSync } = require('node:fs');
const { findTestFiles } = require('./files.cjs');

/** With fewer files, the real command is about as quick. */
const MIN_FILES = 8;
/** A file's process also warms up, reports and ends, which takes less than twice its start. */
const STARTS_PER_FILE = 3;

const uptime = process.uptime.bind(process);
const [result, ...operands] = process.argv.splice(2);
const files = findTestFiles(operands);
if (files.length < MIN_FILES) process.exit(1);

process.env.NODE_TEST_CONTEXT = 'child-v8';
const { after, beforeEach, describe } = require('node:test');
const startSeconds = uptime();
let loadSeconds = 0;

const tested = new Set();
let ended = 0;
for (const file of files) {
  void describe(file, () => {
    beforeEach(() => void tested.add(file));
    after(() => void ended++);
    const before = uptime();
    // Unlike `import`, this keeps the file's tests and hooks inside the suite.
    require(file);
    loadSeconds = Math.max(loadSeconds, uptime() - before);
  });
}

process.on('exit', () => {
  if (tested.size < files.length || ended < files.length) return;
  // Time limits rest on this, so it errs high: each file is charged the slowest file's imports.
  const perFile = STARTS_PER_FILE * startSeconds + loadSeconds;
  writeFileSync(result, `${Math.round(1000 * (uptime() + perFile * files.length))}`);
});
