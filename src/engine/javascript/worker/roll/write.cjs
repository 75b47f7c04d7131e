// Writes the roll of a real run: a line of JSON as each test starts and ends.
'use strict';

const { openSync, writeSync } = require('node:fs');
const { join, relative } = require('node:path');

const { stringify } = JSON;
const root = process.cwd();
const roll = openSync(join(__dirname, '..', 'roll.jsonl'), 'a');

/**
 * @param {'started' | 'passed' | 'failed' | 'skipped' | 'ended'} is
 * @param {{path?: string, titles?: string[], cause?: string}} [test] Without titles, no test.
 */
function add(is, { path = root, titles, cause } = {}) {
  const file = relative(root, path);
  const name = titles && [file, ...titles].join(' > ').toWellFormed();
  writeSync(roll, `${stringify({ is, name, file, cause })}\n`);
}

exports.add = add;
