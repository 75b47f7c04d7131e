// Calls into Vitest's own worker code, whose entry points changed with Vitest 4.
'use strict';

const { readFileSync } = require('node:fs');
const { join } = require('node:path');
const { pathToFileURL } = require('node:url');

/**
 * @typedef {object} Entry
 * @property {(context: any, how: {withNewModules: boolean}) => Promise<void>} runFile
 * @property {(ids: string[]) => void} invalidate Drops the code of these modules.
 * @property {() => Promise<void>} cleanUp Ends the fixtures that last as long as a worker.
 *
 * @typedef {object} Wiring
 * @property {(name: string) => Promise<any>} load Imports one of Vitest's files.
 * @property {string} dist
 * @property {any} config
 * @property {import('./parent.cjs').Parent} parent
 * @property {(state: any) => Promise<void>} adopt Called with the state of each run before it starts.
 */

/**
 * Some releases set the environment up for each run. It is to last as long as the process.
 * @returns {(state: any) => void} To be called with the state of each run.
 */
function lastingEnvironment() {
  /** @type {unknown} */
  let ready;
  return (state) => {
    const { environment } = state;
    /** @param {unknown[]} args */
    const setup = async (...args) => {
      await (ready ??= environment.setup(...args));
      return { teardown() {} };
    };
    state.environment = { ...environment, setup };
  };
}

/**
 * What sets the environment up as a worker starts, if this release does so. Some keep the function
 * to the chunk that `runBaseTests` comes from.
 * @param {Wiring} wiring
 * @param {any} worker What `worker.js` exports.
 */
async function environmentSetup({ load, dist }, worker) {
  if (worker.setupEnvironment) return worker.setupEnvironment;
  const text = readFileSync(join(dist, 'worker.js'), 'utf8');
  const chunk = /\brunBaseTests\b[^;]* from '([^']+)'/.exec(text)?.[1];
  const exported = chunk ? Object.values(await load(chunk)) : [];
  return exported.find((value) => value?.name === 'setupEnvironment');
}

/**
 * Vitest 4 and later: the worker takes messages.
 * @param {Wiring} wiring
 * @param {any} startMessage
 */
async function messagingWorker(wiring, startMessage) {
  const { load, config, parent, adopt } = wiring;
  const worker = await load('worker.js');
  const { init, runBaseTests } = worker;
  const setup = await environmentSetup(wiring, worker);
  const keepEnvironment = setup ? () => {} : lastingEnvironment();
  /** @type {Set<(message: unknown) => void>} */
  const listeners = new Set();
  /** @param {unknown} message */
  const deliver = (message) => listeners.forEach((listener) => listener(message));
  /** @type {(response: any) => void} */
  let onResponse = () => {};
  /** @param {object} message @returns {Promise<void>} */
  const request = (message) =>
    new Promise((resolve, reject) => {
      onResponse = ({ error }) => (error ? reject(error) : resolve());
      deliver({ ...message, __vitest_worker_request__: true });
    });
  init({
    post: (/** @type {any} */ message) =>
      message.__vitest_worker_response__ ? onResponse(message) : parent.answer(message, deliver),
    on: (/** @type {() => void} */ listener) => listeners.add(listener),
    off: (/** @type {() => void} */ listener) => listeners.delete(listener),
    setup,
    /** @param {any} state @param {unknown} traces */
    async runTests(state, traces) {
      keepEnvironment(state);
      await adopt(state);
      return runBaseTests('run', state, traces);
    },
  });
  await request({ ...startMessage, context: { ...startMessage.context, config } });
  return (/** @type {any} */ context) => request({ type: 'run', context: { ...context, config } });
}

const MOCKER = '__vitest_mocker__';

/** Vitest 1 keeps the mocker that it finds as it loads, which here is before the real one is set. */
function laterMocker() {
  /** @type {object} */
  const standIn = new Proxy(
    {},
    {
      get(_, name) {
        const mocker = Reflect.get(globalThis, MOCKER);
        const member = mocker === standIn ? undefined : mocker[name];
        return typeof member === 'function' ? member.bind(mocker) : member;
      },
    },
  );
  return standIn;
}

/**
 * Vitest 1 to 3: the worker is a function, which loads a module that says how to reach Vitest.
 * @param {Wiring} wiring
 */
async function callableWorker({ load, config, parent, adopt }) {
  // Tinypool's module reads this as it loads.
  Object.assign(process, { __tinypool_state__: { workerId: 1, isChildProcess: true } });
  const workers = await load('workers.js');
  const { provideWorkerState, runBaseTests, runVitestWorker } = workers;
  // Vitest 1.3 has the second name.
  (workers.unwrapSerializableConfig ?? workers.unwrapForksConfig)(config);
  Object.assign(globalThis, { [MOCKER]: laterMocker() });
  const keepEnvironment = lastingEnvironment();
  Object.assign(require('./hook-worker.cjs'), {
    getRpcOptions() {
      // Each run has a listener of its own, since Vitest 1 goes on using the first run's channel.
      /** @type {(message: unknown) => void} */
      let deliver = () => {};
      return {
        post: (/** @type {unknown} */ message) => parent.answer(message, deliver),
        on: (/** @type {() => void} */ listener) => (deliver = listener),
      };
    },
    /** @param {any} state */
    async runTests(state) {
      keepEnvironment(state);
      provideWorkerState(globalThis, state);
      await adopt(state);
      return runBaseTests.length === 1 ? runBaseTests(state) : runBaseTests('run', state);
    },
  });
  const worker = require.resolve('./hook-worker.cjs');
  return (/** @type {any} */ context) => runVitestWorker({ ...context, config, worker });
}

/**
 * @param {import('./main.cjs').Start} start
 * @param {import('./parent.cjs').Parent} parent
 * @param {(vitest: any, TestRunner: any) => void} onLoad Gets Vitest's exports before the first file.
 * @returns {Promise<Entry>}
 */
async function loadEntry({ dist, usesViteNode, startMessage, config }, parent, onLoad) {
  /** @param {string} name */
  const load = (name) => import(pathToFileURL(join(dist, name)).href);
  /** @type {any} */
  let state;
  /** @type {(() => unknown)[]} */
  const cleanups = [];
  /** @param {any} next */
  async function adopt(next) {
    if (!state) {
      const vitest = await load('index.js');
      onLoad(vitest, vitest.TestRunner ?? (await load('runners.js')).VitestTestRunner);
    }
    state = Object.assign(next, { onCleanup: cleanups.push.bind(cleanups) });
  }
  const wiring = { load, dist, config, parent, adopt };
  const run = await (usesViteNode ? callableWorker(wiring) : messagingWorker(wiring, startMessage));

  return {
    runFile(context, { withNewModules }) {
      // To Vitest's worker, isolation means evaluating the project's modules anew.
      config.isolate = withNewModules;
      const pool = config.poolOptions?.[config.pool];
      if (usesViteNode) config.poolOptions = { [config.pool]: { ...pool, isolate: withNewModules } };
      return run(context);
    },
    invalidate(ids) {
      for (const id of state ? ids : []) {
        const node = state.evaluatedModules?.getModuleById(id);
        if (node) state.evaluatedModules.invalidateModule(node);
        state.moduleCache?.delete(id);
      }
    },
    async cleanUp() {
      for (const cleanup of cleanups.splice(0)) await cleanup();
    },
  };
}

exports.loadEntry = loadEntry;
