// Puts the process back as it was before the first test file, and knows when that is not enough.
'use strict';

const { State } = require('../../../javascript/shared/state.cjs');

/** What these add to `expect` cannot be taken back. */
const EXTENDERS = ['addEqualityTesters', 'addSnapshotSerializer', 'extend'];

const requiredCount = () => Object.keys(require.cache).length;

class Cleaner {
  /** @type {{state: State, vi: any, required: number} | undefined} */
  #clean;
  /** Whether the process holds something that a new one would not, such as a loaded package. */
  isTainted = false;

  taint() {
    this.isTainted = true;
  }

  /**
   * To be called when Vitest has set itself up, and no file of the project has been loaded.
   * @param {any} vitest
   */
  remember({ vi, expect }) {
    if (this.#clean) return;
    for (const name of EXTENDERS.filter((name) => expect[name])) {
      expect[name] = new Proxy(expect[name], {
        apply: (...call) => {
          this.taint();
          return Reflect.apply(...call);
        },
      });
    }
    const state = new State();
    state.watchCoreModules();
    this.#clean = { state, vi, required: requiredCount() };
  }

  /** Returns false if the process cannot serve another run. */
  restore() {
    if (!this.#clean) return false;
    const { state, vi, required } = this.#clean;
    if (requiredCount() !== required) this.taint();
    vi.useRealTimers();
    vi.unstubAllGlobals();
    vi.unstubAllEnvs();
    return state.restore();
  }
}

exports.Cleaner = Cleaner;
