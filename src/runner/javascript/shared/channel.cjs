// Takes requests from mutgrade and sends back the answers, as `engine/warm/protocol.rs` describes.
'use strict';

const { readSync, writeSync } = require('node:fs');
const { distrusted } = require('./distrusted.cjs');

const { parse, stringify } = JSON;
const exit = process.exit.bind(process);

const CHANNEL = 3;
const NEWLINE = 10;

/**
 * @typedef {object} MutantSpec Offsets count bytes of the file on disk.
 * @property {string} file
 * @property {number} line
 * @property {number} start
 * @property {number} end
 * @property {string} replacement
 * @property {string} [replacement_base64]
 *
 * @typedef {{root: string, scratch: string, mutants: MutantSpec[], setup: any, plan: any}} Start
 * @typedef {{is: string, dirty?: boolean, [field: string]: unknown}} Reply
 * @typedef {Promise<Reply | void> | Reply | void} Answer Nothing means `ready`.
 *
 * @typedef {object} RunRequest The fields that say what to run depend on the isolation model.
 * @property {number | null} mutant
 * @property {boolean} keep_going Whether to go on after a test has failed.
 * @property {boolean} is_hurried Whether some test is already known to hang on this mutant.
 * @property {boolean} was_reset Whether the sandbox's files have been reset since the last request.
 * @property {number[]} [reaching] The tests that reach the mutant, unless it runs outside them.
 *
 * @typedef {object} Handlers
 * @property {(request: Start) => Answer} start
 * @property {() => Answer} survey
 * @property {(notes: any) => Answer} adopt
 * @property {(request: RunRequest) => Answer} run
 * @property {() => unknown} [close] Called when mutgrade hangs up.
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
    // mutgrade waits for each reply, so nothing follows the end of a line.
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
      distrusted.push(...request.distrusted);
      return handlers.start(request);
    case 'survey':
      return handlers.survey();
    case 'adopt':
      return handlers.adopt(request.notes);
    default:
      return handlers.run(request);
  }
}

/**
 * Answers requests until mutgrade hangs up. A handler that throws gives no verdict.
 * @param {Handlers} handlers
 */
async function serve(handlers) {
  for (const request of requests()) {
    try {
      send((await dispatch(handlers, request)) ?? { is: 'ready' });
    } catch (error) {
      const [reason] = (error instanceof Unsure ? error.message : String(error)).split('\n');
      send({ is: request.do === 'run' ? 'declined' : 'unfit', reason, dirty: true });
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
