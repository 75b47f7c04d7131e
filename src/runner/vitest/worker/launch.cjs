// Starts the project's Vitest on the user's arguments, and takes the test files that it hands out.
//
// Vitest has by then read the configuration, found the tests and run the global setup.
'use strict';

const { dirname, join } = require('node:path');
const { pathToFileURL } = require('node:url');

const { watchGlobalSetup } = require('../../javascript/files/global-setup.cjs');
const { findFramework } = require('../../javascript/shared/install.cjs');
const { Unsure } = require('../../javascript/shared/channel.cjs');
const { recordPool, recordTinypool } = require('./pools.cjs');

/**
 * @typedef {import('./pools.cjs').FileTask & {project: any, isIsolated: boolean}} TestFile
 *
 * @typedef {object} Session
 * @property {any} vitest
 * @property {any} api What `vitest/node` exports.
 * @property {string} dist The folder of Vitest's code.
 * @property {boolean} usesViteNode As Vitest did before it had a pool of its own.
 * @property {TestFile[]} files
 * @property {string} [unfitReason] Why each mutant needs the global setup anew.
 * @property {() => Promise<void>} finish
 */

/** @param {any} config */
function whyUnfit({ pool, browser, runner, experimental, fsModuleCache, deps }) {
  if (browser?.enabled) return 'the tests run in a browser';
  if (pool !== 'forks' && pool !== 'threads') return `the pool is ${pool}`;
  if (runner) return 'the project has a runner of its own';
  if (experimental?.viteModuleRunner === false) return 'viteModuleRunner is off';
  if (fsModuleCache || experimental?.fsModuleCache) return 'fsModuleCache is on';
  const optimizers = Object.values(deps?.optimizer ?? {});
  if (optimizers.some(({ enabled, include }) => enabled && include?.length)) {
    return 'deps.optimizer bundles modules';
  }
  return undefined;
}

/**
 * The command's options, less coverage, type checks, watching and reports.
 * @param {any} options
 * @param {object} reporter
 */
function workerOptions({ exclude, ...options }, reporter) {
  delete options.reporter;
  return {
    ...options,
    ...(exclude && { cliExclude: [exclude].flat() }),
    // The setting has had two places, and a release passes over the one that it does not know.
    experimental: { ...options.experimental, fsModuleCache: false },
    fsModuleCache: false,
    cache: false,
    run: true,
    watch: false,
    coverage: { enabled: false },
    reporters: [reporter],
  };
}

/**
 * Reads a command with no option, for a release that does not export its own parser.
 * @param {string[]} args
 * @param {(parts: Record<string, unknown>) => void} need
 */
function bareCall(args, need) {
  const filter = args.filter((word, at) => word !== '--run' && !(at === 0 && word === 'run'));
  need({ parseCLI: !filter.some((word) => word.startsWith('-')) });
  return { filter, options: {} };
}

/**
 * @param {any} vitest
 * @param {import('./pools.cjs').FileTask} task
 * @returns {TestFile}
 */
function withProject(vitest, task) {
  const { name = '', isolate, pool, poolOptions } = task.config;
  /** @type {any[]} */
  const projects = vitest.projects.filter((/** @type {any} */ p) => (p.config.name ?? '') === name);
  if (projects.length !== 1) throw new Unsure(`more than one project is named "${name}"`);
  const isIsolated = poolOptions?.[pool]?.isolate ?? isolate ?? true;
  return { ...task, project: projects[0], isIsolated };
}

/**
 * @param {any} vitest
 * @param {import('../../javascript/files/serve.cjs').Places} places
 * @param {(reason: string | undefined) => void} onUnfit Told why each mutant needs the setup anew.
 */
function interceptGlobalSetup(vitest, places, onUnfit) {
  if ([vitest, ...vitest.projects].every(({ config }) => !config.globalSetup?.length)) return;
  const initialize = vitest.initializeGlobalSetup.bind(vitest);
  /** @param {unknown[]} args */
  vitest.initializeGlobalSetup = async (...args) => {
    const endWatch = watchGlobalSetup(places);
    await initialize(...args);
    onUnfit(endWatch());
  };
}

/**
 * @param {import('../../javascript/files/serve.cjs').Command} command
 * @returns {Promise<Session>}
 */
async function launch({ program, args, ...places }) {
  const { manifest, need } = findFramework(program, 'vitest');
  const dist = join(dirname(manifest), 'dist');
  const api = await import(pathToFileURL(join(dist, 'node.js')).href);
  need({ createMethodsRPC: api.createMethodsRPC });
  const usesViteNode = !api.ForksPoolWorker;
  const tasks = usesViteNode ? await recordTinypool(manifest) : recordPool(api);
  const { filter, options } = api.parseCLI?.(['vitest', ...args]) ?? bareCall(args, need);
  if (filter.some((/** @type {string} */ text) => text.includes(':'))) {
    options.includeTaskLocation ??= true;
  }

  /** @type {any} */
  let vitest;
  /** @type {string | undefined} */
  let unfitReason;
  let release = () => {};
  /** @type {Promise<unknown>} */
  let ended;
  await new Promise((resolve, reject) => {
    const hold = () => {
      resolve(undefined);
      return new Promise((resume) => (release = () => resume(undefined)));
    };
    const reporter = {
      /** @param {any} instance */
      onInit(instance) {
        vitest = instance;
        interceptGlobalSetup(vitest, places, (reason) => (unfitReason ??= reason));
        for (const { config } of vitest.projects) {
          config.typecheck.enabled = false;
          const reason = whyUnfit(config);
          if (!reason) continue;
          reject(new Unsure(reason));
          return new Promise(() => {});
        }
        return undefined;
      },
      [usesViteNode ? 'onFinished' : 'onTestRunEnd']: hold,
    };
    ended = api.startVitest('test', filter, workerOptions(options, reporter));
    ended.then(() => reject(new Unsure('Vitest ended without running a test file')), reject);
  });

  if (tasks.length === 0 || vitest.state.getUnhandledErrors().length > 0) {
    throw new Unsure('Vitest did not hand out its test files');
  }
  const files = tasks.map((task) => withProject(vitest, task));
  const finish = async () => {
    release();
    await ended;
  };
  return { vitest, api, dist, usesViteNode, files, unfitReason, finish };
}

exports.launch = launch;
