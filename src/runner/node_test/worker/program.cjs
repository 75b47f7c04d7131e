// One test file as the realm runs it: what Node's runner would start a process for.
'use strict';

const { Harness } = require('./harness.cjs');

const LATE_ERRORS = ['uncaughtException', 'unhandledRejection'];
/** The oldest release of each line whose runner has the rules that the stand-in follows. */
const MODELLED = new Map([
  [20, 19],
  [22, 15],
  [24, 4],
]);

function isModelled() {
  const [major, minor] = process.versions.node.split('.').map(Number);
  return minor >= (MODELLED.get(major) ?? Infinity);
}

/**
 * @param {import('../../javascript/realm/modules.cjs').Modules} modules
 * @param {number} unit
 * @param {string} file
 * @returns {import('../../javascript/realm/realm.cjs').Program}
 */
function programFor(modules, unit, file) {
  /** @type {Harness} */
  let harness;
  let loaded = false;
  return {
    unit,

    async main(run) {
      harness = new Harness(run, unit, file);
      modules.standIns['node:test'] = harness.api();
      process.argv[1] = file;
      run.begin(unit);
      const loading = modules.runMain(file).then(
        () => (loaded = true),
        (error) => run.fail(error, 'load'),
      );
      await Promise.race([loading, run.stopped]);
      await harness.root.drained();
    },

    onDry(run) {
      const { root } = harness;
      if (!loaded || root.unfinished > 0) run.unsure('a promise never settles');
      if (root.hooks.after.length > 0 && root.phase !== 'ended') run.unsure('a hook has no test');
    },

    onLateError(run, error) {
      const isContested = LATE_ERRORS.some((event) => process.listenerCount(event) > 1);
      if (isContested || harness.forgiving) run.unsure('an uncaught error may be forgiven');
      else if (run.keepGoing) run.unsure('the real runner goes on after an uncaught error');
      else run.stop({ is: 'failed', error, during: Object(harness.scope.getStore()).section });
    },

    onEnd() {
      harness.release();
      process.argv[1] = '';
      delete Object(process).mainModule;
    },
  };
}

exports.LATE_ERRORS = LATE_ERRORS;
exports.isModelled = isModelled;
exports.programFor = programFor;
