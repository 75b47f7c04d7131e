// Describes a test's failure to mutgrade.
'use strict';

const { inspect, stripVTControlCharacters } = require('node:util');

const MAX_OUTPUT = 2000;
const MAX_FRAMES = 3;
const FRAME = /^\s+at /;
const OWN_FRAME = /\(node:|at (async )?node:|node_modules|\(<anonymous>\)/;
const WORKER = require('node:path').join(__dirname, '../..');

/** @param {any} error */
function causeOf(error) {
  const isAssertion =
    error?.code === 'ERR_ASSERTION' ||
    error?.matcherResult !== undefined ||
    /Assert/.test(`${error?.name} ${error?.constructor?.name}`) ||
    // Some `expect` libraries throw a plain error for this failed `rejects`.
    /^promise resolved .* instead of rejecting/s.test(error?.message);
  return isAssertion ? 'assertion' : 'exception';
}

/**
 * The message, and the first frames that lie in the project.
 * @param {any} error
 */
function describe(error) {
  if (typeof error?.stack !== 'string') return typeof error === 'string' ? error : inspect(error);
  const lines = /** @type {string} */ (error.stack).split('\n');
  const message = lines.filter((line) => !FRAME.test(line)).join('\n');
  const frames = lines.filter(
    (line) => FRAME.test(line) && !OWN_FRAME.test(line) && !line.includes(WORKER),
  );
  return [message.slice(0, MAX_OUTPUT), ...frames.slice(0, MAX_FRAMES)].join('\n');
}

/**
 * @param {unknown} error Anything that can be thrown.
 * @param {string} [cause] By default, `assertion` or `exception`.
 * @returns {import('./channel.cjs').Reply}
 */
function failed(error, cause) {
  return {
    is: 'failed',
    cause: cause ?? causeOf(error),
    output: stripVTControlCharacters(describe(error)).toWellFormed(),
  };
}

exports.causeOf = causeOf;
exports.failed = failed;
