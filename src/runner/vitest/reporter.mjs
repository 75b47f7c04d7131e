// A reporter for Vitest that writes the result of each test.
import { createRequire } from 'node:module';

// Vite would transform these, and they are not written for that.
const load = createRequire(import.meta.url);
const { causeOf } = load('../javascript/shared/failure.cjs');
const { add } = load('../javascript/results.cjs');

/** @param {any} task @param {string} path @param {string[]} titles */
function call({ type, result, fails, tasks = [] }, path, titles) {
  const [error] = result?.errors ?? [];
  if (type !== 'suite') {
    const pass = fails ? 'failed-as-expected' : 'passed';
    const is = Object({ pass, fail: 'failed' })[result?.state] ?? 'skipped';
    add(is, { path, titles, cause: causeOf(error) });
  } else if (error) {
    add('failed', { path, cause: tasks.length > 0 ? causeOf(error) : 'load' });
  }
  for (const task of tasks) call(task, path, [...titles, task.name]);
}

export default class Reporter {
  #isCalled = false;

  /** @param {any[]} modules @param {unknown[]} errors */
  onTestRunEnd(modules, errors) {
    const files = modules.map(({ task }) => task);
    this.onFinished(files, errors);
  }

  /** Vitest 3 calls both methods. @param {any[]} files @param {unknown[]} errors */
  onFinished(files = [], errors = []) {
    if (this.#isCalled) return;
    this.#isCalled = true;
    for (const file of files) call(file, file.filepath, []);
    if (errors.length > 0) add('failed', { cause: 'exception' });
    add('ended');
  }
}
