// The tests whose failures count for nothing, by the names that reports give them.
'use strict';

/** @type {string[]} Filled once, when the worker starts. */
const distrusted = [];

/**
 * @param {string} name
 * @param {number} earlier How many tests of that name came before it.
 */
const numbered = (name, earlier) => (earlier > 0 ? `${name} #${earlier + 1}` : name);

exports.distrusted = distrusted;
exports.numbered = numbered;
