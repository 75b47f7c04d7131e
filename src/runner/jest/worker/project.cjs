// Checks a Jest project's configuration, and derives the one that the worker runs it with.
'use strict';

const { readFileSync } = require('node:fs');

const { Unsure } = require('../../javascript/shared/channel.cjs');

const CIRCUS = /\/jest-circus\/(build\/)?runner\.js$/;
const NODE_ENVIRONMENT = /\/node_modules\/jest-environment-node\/build\/index\.js$/;
const TS_JEST = /\/node_modules\/(ts-jest|jest-preset-angular)\//;
/** A file's leading comment can choose another environment. */
const OTHER_ENVIRONMENT = /@jest-environment\s+(?!node\s)/;
/** Objects that are put on the global object, but are there for tools and not for tests. */
const SETTINGS = new Set(['ts-jest', 'customExportConditions']);

/** @type {WeakMap<object, {whole: object, bare: object}>} */
const derived = new WeakMap();

/** @param {any} config */
function check(config) {
  if (!CIRCUS.test(config.testRunner) || process.env.JEST_JASMINE === '1') {
    throw new Unsure('the project does not use jest-circus');
  }
  if (config.runtime) throw new Unsure('the project has a runtime of its own');
  if (config.detectLeaks) throw new Unsure('detectLeaks needs a new environment for every run');
}

/** @param {any} config @param {string} cacheDirectory */
function derive(config, cacheDirectory) {
  check(config);
  /** @param {[string, string, object]} entry */
  const withoutTypeCheck = ([pattern, path, options]) =>
    [pattern, path, TS_JEST.test(path) ? { ...options, diagnostics: false } : options];
  const whole = {
    ...config,
    cacheDirectory,
    transform: config.transform.map(withoutTypeCheck),
    runtime: require.resolve('./hook-runtime.cjs'),
    testRunner: require.resolve('./hook-framework.cjs'),
    verbose: false,
  };
  return { whole, bare: { ...whole, setupFiles: [] } };
}

/**
 * Only Jest's plain Node environment holds so little that a reset can undo a run. Its setup files
 * are left to the realm, which repeats them for every run.
 * @param {any} original
 * @param {string} path The test file.
 * @param {string} cacheDirectory
 */
function projectConfig(original, path, cacheDirectory) {
  const configs = derived.get(original) ?? derive(original, cacheDirectory);
  derived.set(original, configs);
  const given = Object.entries({ ...original.globals, ...original.testEnvironmentOptions });
  const isResettable =
    NODE_ENVIRONMENT.test(original.testEnvironment) &&
    given.every(([name, value]) => typeof value !== 'object' || SETTINGS.has(name)) &&
    !OTHER_ENVIRONMENT.test(readFileSync(path, 'utf8'));
  return { config: isResettable ? configs.bare : configs.whole, isResettable };
}

exports.projectConfig = projectConfig;
