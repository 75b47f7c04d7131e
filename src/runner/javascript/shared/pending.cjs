// Tells when a real process would have ended, and clears away what a run left open.
'use strict';

const { createHook } = require('node:async_hooks');
const { clearTimeout, setImmediate, setTimeout } = require('node:timers');

const activeResources = process.getActiveResourcesInfo.bind(process);

/** Handles that hold a port, a file or a process even when they are unreferenced. */
const HANDLES = new Set(
  'FSEVENTWRAP PIPESERVERWRAP PIPEWRAP PROCESSWRAP TCPSERVERWRAP TCPWRAP UDPWRAP WORKER'.split(' '),
);
const PRUNE_TIMERS_AT = 10_000;
const CLOSE_WAIT_MS = 200;

/** @param {any} handle */
function isOpen(handle) {
  if (handle.hasRef?.()) return true;
  // A closed handle cannot be referenced.
  handle.ref?.();
  const open = handle.hasRef?.() === true;
  handle.unref?.();
  return open;
}

/** @param {any} handle */
function close(handle) {
  const key = Object.getOwnPropertySymbols(handle).find((s) => s.description === 'owner_symbol');
  const owner = key && handle[key];
  (owner?.destroy ?? owner?.close)?.call(owner);
}

class Pending {
  /** @type {any[]} */
  #timers = [];
  #pruneAt = PRUNE_TIMERS_AT;
  /** @type {any[]} */
  #handles = [];
  #own;

  constructor() {
    // These open on first use, and are not a test's to leave behind.
    void [process.stdout, process.stderr];
    this.#own = activeResources().length;
    /** @type {import('node:async_hooks').HookCallbacks & {trackPromises: boolean}} */
    const hooks = {
      init: (_id, type, _trigger, resource) => this.#track(type, resource),
      trackPromises: false,
    };
    createHook(hooks).enable();
  }

  /**
   * @param {string} type
   * @param {any} resource
   */
  #track(type, resource) {
    if (type === 'PROMISE') return;
    if (HANDLES.has(type)) this.#handles.push(resource);
    // Only Node's own timers start unreferenced, and Node relies on them to fire.
    if (type !== 'Timeout' || !resource.hasRef()) return;
    if (this.#timers.push(resource) < this.#pruneAt) return;
    this.#timers = this.#timers.filter((timer) => !timer._destroyed);
    this.#pruneAt = PRUNE_TIMERS_AT + 2 * this.#timers.length;
  }

  /** Whether something would keep a process alive. */
  busy() {
    return activeResources().length > this.#own;
  }

  /**
   * Resolves to true when the event loop has run dry, or to false after `ms` or `cut`.
   * @param {number} [ms]
   * @param {Promise<unknown>} [cut]
   * @returns {Promise<boolean>}
   */
  idle(ms, cut) {
    return new Promise((resolve) => {
      /** @param {boolean} dry */
      const end = (dry) => {
        clearTimeout(limit);
        process.off('beforeExit', onDry);
        resolve(dry);
      };
      const onDry = () => end(true);
      const limit = ms === undefined ? undefined : setTimeout(end, ms, false).unref();
      if (limit && this.#timers.at(-1) === limit) this.#timers.pop();
      process.on('beforeExit', onDry);
      void cut?.then(() => end(false));
      // Node announces a dry loop again only if the loop has turned since.
      setImmediate(() => {});
    });
  }

  /** Whether `clear` has handles to look at, whose callbacks may then need a turn of the loop. */
  hasHandles() {
    return this.#handles.length > 0;
  }

  /** Cancels timers and closes sockets and watchers. Returns false if something is still open. */
  clear() {
    for (const timer of this.#timers.splice(0)) clearTimeout(timer);
    this.#handles = this.#handles.filter(isOpen);
    this.#handles.forEach(close);
    this.#handles = this.#handles.filter(isOpen);
    return this.#handles.length === 0 && !this.busy();
  }

  /** The same as `clear`, with a moment for handles to close if they need one. */
  async close() {
    if (this.clear()) return true;
    await this.idle(CLOSE_WAIT_MS);
    return this.clear();
  }
}

/**
 * Takes the errors that would end a process.
 * @param {(error: unknown) => void} listener
 */
function onLateError(listener) {
  process.on('uncaughtException', listener);
  process.on('unhandledRejection', listener);
}

exports.Pending = Pending;
exports.onLateError = onLateError;
