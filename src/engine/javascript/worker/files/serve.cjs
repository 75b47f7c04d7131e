// Serves the driver for a framework that isolates its test files from each other.
'use strict';

const { Unsure, serve } = require('../shared/channel.cjs');
const { Sources } = require('../shared/sources.cjs');
const { Judge } = require('./judge.cjs');
const { survey } = require('./survey.cjs');

/**
 * A unit is the tests that share modules: as a rule, one test file. It runs in a realm, which is
 * `new`, or `reset` after an earlier run, or `tainted` by something that no reset can undo.
 *
 * @typedef {{realm: 'new' | 'reset' | 'tainted', taints: boolean}} RealmState Before and after.
 * @typedef {import('./log.cjs').Outcome & RealmState} Result
 *
 * @typedef {object} Runner
 * @property {string[]} units Their names, in the same order in every worker.
 * @property {boolean} [joinsFiles] Whether any of them is more than one file.
 * @property {(unit: number, job: import('./log.cjs').Job) => Promise<Result>} run
 * @property {(unit: number) => Promise<void>} discard Gives the unit's next run a new realm.
 * @property {() => string[]} usedOutsideTests Sources that the framework's own process loaded.
 * @property {() => boolean} isSpent Whether the whole worker should be replaced.
 * @property {() => Promise<void>} close Lets the project's global teardown run.
 */

/** @typedef {{program: string, args: string[], scratch: string}} Command */

/** @param {(command: Command, sources: Sources) => Promise<Runner>} open */
function serveUnits(open) {
  /** @type {Sources} */
  let sources;
  /** @type {Runner} */
  let runner;
  /** @type {Judge} */
  let judge;
  return serve({
    async start(request) {
      sources = new Sources(request);
      runner = await open({ ...request.setup, scratch: request.scratch }, sources);
    },
    async survey() {
      const reply = await survey(runner, sources);
      judge = new Judge(runner, sources, reply.notes);
      return reply;
    },
    /** @param {import('./survey.cjs').Note[]} notes */
    adopt(notes) {
      if (notes.map(({ unit }) => unit).join() !== runner.units.join()) {
        throw new Unsure('the test files differ from one start to the next');
      }
      judge = new Judge(runner, sources, notes);
    },
    judge: (mutant, tests, tally) => judge.judge(mutant, tests, tally),
    close: () => runner?.close(),
  });
}

exports.serveUnits = serveUnits;
