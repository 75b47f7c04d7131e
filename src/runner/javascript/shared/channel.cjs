// Takes requests from the driver and sends back the answers.
'use strict';

const { readSync, writeSync } = require('node:fs');
const { excused } = require('./excuses.cjs');

const { parse, stringify } = JSON;
const exit = process.exit.bind(process);

const CHANNEL = 3;
const NEWLINE = 10;

/**
 * @typedef {object} Edit A mutant. Offsets count bytes of the file on disk.
 * @property {string} file
 * @property {number} line
 * @property {number} start
 * @property {number} end
 * @property {string} replacement
 * @property {string} [replacement_base64]
 *
 * @typedef {{root: string, scratch: string, mutants: Edit[], setup: any, plan: any}} Start
 * @typedef {{is: string, dirty?: boolean, [field: string]: unknown}} Reply
 * @typedef {Promise<Reply | void> | Reply | void} Answer Nothing means `ready`.
 *
 * @typedef {object} Handlers
 * @property {(request: Start) => Answer} start
 * @property {() => Answer} survey
 * @property {(notes: any) => Answer} adopt
 * @property {(mutant: number | null, tests: number[], tally: boolean) => Answer} judge
 * @property {() => unknown} [close] Called when the driver hangs up.
 */

/** The worker met something whose real outcome it cannot be sure of. */
class Unsure extends Error {}

/**
 * Reads block, so that the channel neither keeps the event loop alive nor lets it turn.
 * @returns {Generator<any>}
 */
function* requests() {
  const buffer = Buffer.allocUnsafe(1 << 16);
  /** @type {Buffer[]} */
  let parts = [];
  for (let size; (size = readSync(CHANNEL, buffer)) > 0;) {
    parts.push(Buffer.from(buffer.subarray(0, size)));
    // The driver waits for each reply, so nothing follows the end of a line.
    if (buffer[size - 1] !== NEWLINE) continue;
    const line = Buffer.concat(parts).toString();
    parts = [];
    yield parse(line);
  }
}

/** @param {Reply} reply */
function send(reply) {
  const bytes = Buffer.from(`${stringify(reply)}\n`);
  for (let sent = 0; sent < bytes.length;) sent += writeSync(CHANNEL, bytes, sent);
}

/**
 * @param {Handlers} handlers
 * @param {any} request
 * @returns {Answer}
 */
function dispatch(handlers, request) {
  switch (request.do) {
    case 'start':
      excused.push(...request.excused);
      return handlers.start(request);
    case 'survey':
      return handlers.survey();
    case 'adopt':
      return handlers.adopt(request.notes);
    default:
      return handlers.judge(request.mutant, request.tests, request.tally);
  }
}

/**
 * Answers requests until the driver hangs up. A handler that throws gives no verdict.
 * @param {Handlers} handlers
 */
async function serve(handlers) {
  for (const request of requests()) {
    try {
      send((await dispatch(handlers, request)) ?? { is: 'ready' });
    } catch (error) {
      const [reason] = (error instanceof Unsure ? error.message : String(error)).split('\n');
      send({ is: request.do === 'judge' ? 'declined' : 'unfit', reason, dirty: true });
    }
  }
  try {
    await handlers.close?.();
  } finally {
    exit(0);
  }
}

exports.Unsure = Unsure;
exports.serve = serve;
