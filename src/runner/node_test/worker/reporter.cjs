// A reporter for the real runner: one line of JSON for each test that starts or ends.
'use strict';

/** @param {AsyncIterable<{type: string, data: any}>} events */
module.exports = async function* report(events) {
  /** @type {string[]} */
  const names = [];
  for await (const { type, data } of events) {
    if (type === 'test:start') names.splice(data.nesting, Infinity, data.name);
    if (type === 'test:stderr') yield `${JSON.stringify({ stderr: data.message })}\n`;
    if ((type !== 'test:pass' && type !== 'test:fail') || data.skip) continue;
    const { duration_ms: ms, error, type: kind } = data.details;
    const { name, code, stack = String(error?.cause) } = Object(error?.cause);
    const result = {
      name: [...names.slice(0, data.nesting), data.name].join(' > '),
      ms,
      isSuite: kind === 'suite',
      // The runner reports a process that failed outside any test as a test with an exit code.
      isFile: error?.exitCode !== undefined,
      signal: error?.signal,
      isInherited: error?.failureType === 'subtestsFailed',
      error: type === 'test:fail' && !data.todo ? { name, code, stack } : undefined,
    };
    yield `${JSON.stringify(result)}\n`;
  }
};
