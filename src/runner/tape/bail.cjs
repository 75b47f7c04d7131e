// Ends tape soon after its first failed assertion, for which it has no option.
'use strict';

const { createRequire } = require('node:module');
const { realpathSync } = require('node:fs');

const { exit } = process;
const later = setImmediate;

// `onFailure` would start the harness before the test files have loaded.
const { prototype } = createRequire(realpathSync(process.argv[1]))('../lib/results');
const { emit } = prototype;

/** @param {unknown[]} event */
prototype.emit = function (...event) {
  // The failure is written on a later turn of the loop.
  if (event[0] === 'fail') later(() => later(() => exit(1)));
  return emit.apply(this, event);
};
