// Starts the project's Jest on the user's arguments, and stops it just before the first test file.
//
// Jest has by then read the configuration, found the tests and run the global setup.
'use strict';

const { createRequire } = require('node:module');
const { join } = require('node:path');

const { watchGlobalSetup } = require('../../javascript/files/global-setup.cjs');
const { findFramework } = require('../../javascript/shared/install.cjs');
const { Unsure } = require('../../javascript/shared/channel.cjs');
const Reporter = require('./reporter.cjs');

/**
 * @typedef {{path: string, context: {config: any, resolver: any}}} Test
 *
 * @typedef {object} Session
 * @property {Test[]} tests
 * @property {any} globalConfig
 * @property {string} cacheDirectory For transformed code and its source maps.
 * @property {boolean} isInBand Whether Jest would run the tests in its own process.
 * @property {NodeJS.Require} load Loads the packages that Jest's runner uses.
 * @property {(test: Test) => Promise<unknown>} runFile Gives the error that stopped it, if any.
 * @property {string} [unfitReason] Why each mutant needs the global setup anew.
 * @property {() => Promise<void>} finish
 */

/**
 * @param {string} manifest
 * @param {string[]} chain Each package is a dependency of the one before.
 */
const follow = (manifest, chain) =>
  chain.reduce((from, name) => createRequire(from.resolve(name)), createRequire(manifest));

/** @param {string} manifest @param {string[]} chain */
const tryToFollow = (manifest, chain) => {
  try {
    return follow(manifest, chain);
  } catch {
    return undefined;
  }
};

/**
 * Jest's order depends on timings, and its project IDs on the sandbox's path.
 * @param {Test[]} tests
 */
function inFixedOrder(tests) {
  /** @param {Test} test */
  const project = ({ context }) => JSON.stringify({ ...context.config, id: undefined });
  /** @param {string} a @param {string} b */
  const compare = (a, b) => Number(a > b) - Number(a < b);
  return tests.toSorted((a, b) => compare(a.path, b.path) || compare(project(a), project(b)));
}

/**
 * @param {any} TestRunner
 * @param {(watcher: unknown, runner: any, tests: Test[], serial: boolean) => Promise<void>} take
 */
function interceptRunner(TestRunner, take) {
  const { runTests } = TestRunner.prototype;
  /** @this {any} @param {Test[]} tests @param {unknown} watcher @param {{serial: boolean}} how */
  TestRunner.prototype.runTests = function (tests, watcher, how) {
    TestRunner.prototype.runTests = runTests;
    return take(watcher, this, tests, how.serial);
  };
}

/**
 * Jest runs the global setup between its search for the test files and their start.
 * @param {any} SearchSource
 * @param {import('../../javascript/files/serve.cjs').Places} places
 * @returns {(tests: Test[]) => string | undefined} Says why each mutant needs that setup anew.
 */
function interceptGlobalSetup({ prototype }, places) {
  const { getTestPaths } = prototype;
  /** @type {ReturnType<typeof watchGlobalSetup> | undefined} */
  let endWatch;
  /** @this {any} @param {any[]} args */
  prototype.getTestPaths = function (...args) {
    if (args[0].globalSetup || this._context.config.globalSetup) endWatch ??= watchGlobalSetup(places);
    return getTestPaths.apply(this, args);
  };
  return (tests) => endWatch?.([...new Set(tests.map(({ context }) => context.config.cacheDirectory))]);
}

/**
 * @param {any} runner Jest's, whose settings are taken over.
 * @param {unknown} watcher
 * @returns {Session['runFile']}
 */
function fileRunner(runner, watcher) {
  const globalConfig = { ...runner._globalConfig, collectCoverage: false, verbose: false };
  return async (test) => {
    const own = new runner.constructor(globalConfig, runner._context);
    let stopped;
    own.on('test-file-failure', (/** @type {unknown[]} */ [, error]) => void (stopped = error));
    await own.runTests([test], watcher, { serial: true });
    return stopped;
  };
}

/**
 * @param {import('../../javascript/files/serve.cjs').Command} command
 * @returns {Promise<Session>}
 */
function launch({ program, args, ...places }) {
  const { manifest, need } = findFramework(program, 'jest');
  const core = follow(manifest, ['jest-cli', '@jest/core']);
  const load = createRequire(core.resolve('jest-runner'));
  const TestRunner = core('jest-runner').default;
  const { SearchSource } = core('@jest/core');
  need({
    'runner with events': TestRunner?.prototype.on,
    SearchSource,
    '@jest/expect': tryToFollow(core.resolve('jest-config'), ['jest-circus', '@jest/expect']),
  });
  process.env.NODE_ENV ??= 'test';
  const whySetupIsUnfit = interceptGlobalSetup(SearchSource, places);

  return new Promise((resolve, reject) => {
    interceptRunner(TestRunner, (watcher, runner, tests, isInBand) => {
      if (runner.constructor !== TestRunner || tests.length !== Reporter.fileCount) {
        reject(new Unsure('the project has a runner of its own'));
      }
      return new Promise((release) => {
        const finish = async () => {
          release();
          await ended;
        };
        resolve({
          tests: inFixedOrder(tests),
          globalConfig: runner._globalConfig,
          // The usual cache is a temporary folder, which is emptied after every mutant.
          cacheDirectory: join(places.scratch, 'jest-cache'),
          isInBand,
          load,
          runFile: fileRunner(runner, watcher),
          unfitReason: whySetupIsUnfit(tests),
          finish,
        });
      });
    });
    // Other reporters would write files, and the usual one keeps a timer running.
    const argv = [...args, '--coverage=false', '--reporters', require.resolve('./reporter.cjs')];
    const ended = createRequire(manifest)('jest-cli').run(argv);
    ended.then(() => reject(new Unsure('Jest ended without running a test file')), reject);
  });
}

exports.launch = launch;
