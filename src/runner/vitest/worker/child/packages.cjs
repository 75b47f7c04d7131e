// Finds out whether a run leaves state in a package or in the DOM, which last as long as the process.
'use strict';

const Module = require('node:module');
const { isAbsolute, join } = require('node:path');
const { pathToFileURL } = require('node:url');

const { fingerprint } = require('../../../javascript/shared/fingerprint.cjs');

const WORKER = join(__dirname, '../../..');

/** What a test can leave in a document. The DOM's own objects are too many to look through. */
function describePage() {
  const { document, location, localStorage, sessionStorage } = Object(globalThis);
  const stored = [localStorage, sessionStorage].map((storage) => ({ ...storage }));
  return JSON.stringify([document.documentElement.outerHTML, document.cookie, location.href, stored]);
}

class Packages {
  /** Looking is slow, so only a survey does it. */
  isOn = false;
  /** @type {Map<unknown, {describe: () => string | undefined, first: string}>} */
  #watched = new Map();
  #keepsState = false;

  constructor() {
    const { _load: load } = Object(Module);
    let depth = 0;
    /** @type {(request: string, parent?: {filename?: string}, ...rest: unknown[]) => unknown} */
    Object(Module)._load = (request, parent, ...rest) => {
      depth++;
      try {
        const exports = load(request, parent, ...rest);
        const from = parent?.filename;
        const isFromProject = from && !from.includes('/node_modules/') && !from.startsWith(WORKER);
        if (depth === 1 && isFromProject && !Module.isBuiltin(request)) this.#watchExports(exports);
        return exports;
      } finally {
        depth--;
      }
    };
  }

  /**
   * Imports a module just before Vitest does, to see it before any use.
   * @param {string} id
   */
  async willImport(id) {
    if (!this.isOn || this.#keepsState) return;
    try {
      this.#watchExports(await import(isAbsolute(id) ? pathToFileURL(id).href : id));
    } catch {
      this.#keepsState = true;
    }
  }

  /** To be called when an environment other than `node` has been set up. */
  watchPage() {
    if (!this.isOn) return;
    const { customElements } = Object(globalThis);
    if (!customElements) this.#keepsState = true;
    if (this.#keepsState || this.#watched.has('page')) return;
    this.#watch('page', describePage);
    customElements.define = new Proxy(customElements.define, {
      apply: (...call) => {
        this.#keepsState = true;
        return Reflect.apply(...call);
      },
    });
  }

  /** Whether any of them has changed since it was loaded, or may have. */
  keepState() {
    const watched = [...this.#watched.values()];
    return this.#keepsState || watched.some(({ describe, first }) => describe() !== first);
  }

  /** @param {unknown} exports */
  #watchExports(exports) {
    this.#watch(exports, () => fingerprint(exports));
  }

  /** @param {unknown} key @param {() => string | undefined} describe */
  #watch(key, describe) {
    if (!this.isOn || this.#keepsState || this.#watched.has(key)) return;
    const first = describe();
    if (first === undefined) this.#keepsState = true;
    else this.#watched.set(key, { describe, first });
  }
}

exports.Packages = Packages;
