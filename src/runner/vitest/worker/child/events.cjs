// Follows Vitest's test runner: logs each test, and skips the rest after a failure.
'use strict';

const { relative } = require('node:path');

const root = process.cwd();

/** @param {any} task @returns {string[]} */
function titles(task) {
  if ('filepath' in task) return [relative(root, task.filepath)];
  return [...titles(task.suite?.name ? task.suite : task.file), task.name];
}

/**
 * The first file, suite or test that failed with an error of its own.
 * @param {any[]} tasks
 * @param {import('../../../javascript/files/log.cjs').Log} log What it has logged is passed over.
 * @returns {any}
 */
function firstFailed(tasks, log) {
  for (const task of tasks) {
    const { state, errors } = task.result ?? {};
    const isNews = state === 'fail' && errors?.length && !log.hasLogged(task);
    const found = isNews ? task : firstFailed(task.tasks ?? [], log);
    if (found) return found;
  }
  return undefined;
}

/**
 * Vitest gives a timeout the stack of another error, which has none of its message.
 * @param {any} task
 */
function errorOf({ result }) {
  const [error] = result.errors ?? [];
  const stack = error?.stack?.replace?.('STACK_TRACE_ERROR', () => error.message);
  return stack ? { ...error, stack } : (error?.message ?? error);
}

function neverWriteSnapshots() {
  const { snapshotEnvironment } = Reflect.get(globalThis, '__vitest_worker__').config.snapshotOptions;
  for (const name of ['prepareDirectory', 'saveSnapshotFile', 'removeSnapshotFile']) {
    snapshotEnvironment[name] = async () => {};
  }
}

/**
 * @param {any} TestRunner
 * @param {{log: () => import('../../../javascript/files/log.cjs').Log, onCollect: () => void}} follower
 */
function followRunner({ prototype }, { log, onCollect }) {
  /** @param {string} name @param {(runner: any, subject: any) => void} listener */
  function before(name, listener) {
    const original = prototype[name];
    /** @this {unknown} @param {unknown[]} args */
    prototype[name] = function (...args) {
      listener(this, args[0]);
      return original?.apply(this, args);
    };
  }

  before('onBeforeCollect', () => {
    neverWriteSnapshots();
    onCollect();
  });
  before('onBeforeRunTask', (runner, test) => {
    runner.config.bail = 0;
    if (log().isDecided) runner.cancelRun = true;
    else if (test.mode === 'run' || test.mode === 'queued') {
      log().testStarted(test, titles(test).join(' > '));
    }
  });
  before('onAfterRunTask', (runner, test) => {
    if (test.result?.state === 'fail') log().fail(errorOf(test), { test });
    log().testEnded(test);
    if (log().isDecided) runner.cancelRun = true;
  });
  before('onAfterRunFiles', (_runner, files) => {
    const task = firstFailed(files, log());
    const isUnloaded = task && 'filepath' in task && task.result.startTime === undefined;
    if (task) log().fail(errorOf(task), isUnloaded ? { cause: 'load' } : {});
  });
}

exports.followRunner = followRunner;
