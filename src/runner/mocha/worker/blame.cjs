// Tells which test a failure of Mocha's belongs to.
'use strict';

/**
 * A hook that runs once for a whole suite belongs to no test.
 * @param {any} runnable
 */
function testOf(runnable) {
  if (runnable.type === 'test') return runnable;
  return /^"(before|after) each"/.test(runnable.title) ? runnable.ctx?.currentTest : undefined;
}

exports.testOf = testOf;
