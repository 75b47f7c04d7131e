// A worker runs the global setup once for all its mutants. This checks that once is enough.
'use strict';

const { createHook } = require('node:async_hooks');
const { tmpdir } = require('node:os');

const { watchSpawns } = require('../shared/escapes.cjs');
const { fileTime, hasChanged } = require('./changes.cjs');

const SOCKETS = /^(TCPWRAP|TCPSERVERWRAP|PIPECONNECTWRAP|PIPESERVERWRAP|UDPWRAP)$/;

/**
 * To be called just before the global setup. A server keeps what one mutant did for the next, and
 * a process or a file may hold the sources as they were.
 * @param {import('./serve.cjs').Places} places
 * @returns {(caches?: string[]) => string | undefined} Ends the watch, and says why each mutant
 *   needs the setup anew, if it does.
 */
function watchGlobalSetup({ root, scratch }) {
  /** @type {string | undefined} */
  let effect;
  const started = fileTime(scratch);
  const globals = new Set(Object.getOwnPropertyNames(globalThis));
  watchSpawns(() => (effect ??= 'starts a process or a thread'));
  const hook = createHook({
    init(_id, type) {
      if (SOCKETS.test(type)) effect ??= 'opens a socket';
    },
  }).enable();

  return (caches) => {
    hook.disable();
    const holdsObject = (/** @type {string} */ name) =>
      !globals.has(name) && typeof Reflect.get(globalThis, name) === 'object';
    if (Object.getOwnPropertyNames(globalThis).some(holdsObject)) effect ??= 'keeps a global object';
    const folders = [root, tmpdir()];
    if (folders.some((folder) => hasChanged(folder, started, caches))) effect ??= 'writes files';
    return effect && `the global setup ${effect}`;
  };
}

exports.watchGlobalSetup = watchGlobalSetup;
