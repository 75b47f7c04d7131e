// Tells who is reading a source file from the disk: Node's loader, the framework or a test.
'use strict';

const { dirname } = require('node:path');

const WORKER = dirname(dirname(__dirname));
const FRAMES = 16;
const LOADER = /^node:internal\/modules\//;
const PLUMBING = /^node:|\/graceful-fs\//;

function callingFiles() {
  const { prepareStackTrace, stackTraceLimit } = Error;
  Error.stackTraceLimit = FRAMES;
  Error.prepareStackTrace = (_error, frames) => frames.map((frame) => frame.getFileName() ?? '');
  /** @type {string | string[] | undefined} */
  const stack = new Error().stack;
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  // While V8 formats one stack trace it gives any other as text, and only the framework reads then.
  return Array.isArray(stack) ? /** @type {string[]} */ (stack) : undefined;
}

/**
 * @param {RegExp} framework Matches the files of the runner that read sources to index them, to map
 *   stack traces and to print code frames.
 * @returns {'loadedByNode' | 'read' | undefined} Nothing for the runner's own reading.
 */
function kindOfRead(framework) {
  const files = callingFiles();
  if (!files) return undefined;
  const caller = files.find(
    (file) => LOADER.test(file) || (file && !PLUMBING.test(file) && !file.startsWith(WORKER)),
  );
  if (LOADER.test(caller ?? '')) return 'loadedByNode';
  return framework.test(caller ?? '') ? undefined : 'read';
}

exports.kindOfRead = kindOfRead;
