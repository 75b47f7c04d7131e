// Jest's module loader, made to load instrumented sources and to share Jest's own modules.
'use strict';

const Module = require('node:module');

const { intercept } = require('../../javascript/shared/escapes.cjs');
const { install } = require('../../javascript/shared/probe.cjs');
const { cacheCompilation } = require('./compile.cjs');
const hook = require('./hook-runtime.cjs');
const { rememberResolutions } = require('./resolutions.cjs');

const CIRCUS = /\/jest-circus\/(?!node_modules\/)/;
const TIMERS = { limit: /_makeTimeoutMessage/ };

/** @type {WeakSet<object>} */
const probed = new WeakSet();

/** @param {import('./main.cjs').Shared} shared */
function defineRuntime({ session, transforms, deadlines, onAddon }) {
  cacheCompilation();
  intercept(Module, '_load', ([request, parent]) => {
    if (request.endsWith('.node') && parent?.filename?.includes('/jest-runtime/')) onAddon();
  });

  /** @type {any} */
  const JestRuntime = session.load('jest-runtime').default;
  hook.default = class Runtime extends JestRuntime {
    /** @type {any[]} */
    #args;
    /** @type {Runtime | undefined} Holds Jest's own modules for all runs in one environment. */
    #keeper;

    /** @param {any[]} args */
    constructor(...args) {
      const [config, environment, resolver, transformer, , ...rest] = args;
      rememberResolutions(resolver);
      const wrapped = transforms.wrap(transformer, config.id);
      super(config, environment, resolver, wrapped, transforms.texts(), ...rest);
      this.#args = args;
      if (probed.has(environment)) return;
      probed.add(environment);
      install(environment.getVmContext());
      intercept(environment.global.process, 'dlopen', onAddon);
    }

    /** A runtime for one run, with no module of the project loaded and no mock set. */
    fork() {
      const runtime = new Runtime(...this.#args);
      runtime.#keeper = this;
      return runtime;
    }

    getSourceMaps() {
      return transforms.sourceMaps;
    }

    /** @param {string} from @param {string} [name] @returns {unknown} */
    requireInternalModule(from, name) {
      // jest-circus holds the tests that were declared, so each run needs its own.
      const isCircus = CIRCUS.test(from) && (name === undefined || name.startsWith('.'));
      if (!isCircus && this.#keeper) return this.#keeper.requireInternalModule(from, name);
      if (!isCircus || name !== undefined) return super.requireInternalModule(from, name);
      return this.#withOwnTimers(() => super.requireInternalModule(from));
    }

    /**
     * jest-circus keeps the timer functions that it finds as it loads.
     * @param {() => unknown} load
     */
    #withOwnTimers(load) {
      const { global } = this.#args[1];
      const { setTimeout, clearTimeout } = global;
      global.setTimeout = deadlines.intercept(setTimeout, TIMERS);
      global.clearTimeout = deadlines.interceptClear(clearTimeout);
      try {
        return load();
      } finally {
        Object.assign(global, { setTimeout, clearTimeout });
      }
    }
  };
}

exports.defineRuntime = defineRuntime;
