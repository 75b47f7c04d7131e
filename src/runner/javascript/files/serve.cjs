// Serves mutgrade for a framework that isolates its test files from each other.
'use strict';

const { Unsure, serve } = require('../shared/channel.cjs');
const { Sources } = require('../shared/sources.cjs');
const { Trace } = require('../shared/trace.cjs');
const { survey } = require('./survey.cjs');
const { Trials } = require('./trials.cjs');

/**
 * A unit is the tests that share modules: as a rule, one test file. It runs in a realm, which is
 * `new`, or `reset` after an earlier run, or `tainted` by something that no reset can undo.
 *
 * @typedef {object} RealmState
 * @property {'new' | 'reset' | 'tainted'} realm Before the run.
 * @property {boolean} taints After it.
 * @property {boolean} [keepsState] In a survey: whether the run changed what no reset can undo.
 *
 * @typedef {import('./log.cjs').RunRecord & RealmState} Result
 *
 * @typedef {object} Runner
 * @property {string} [unfitReason] Why it cannot serve. It is still closed, so that the teardown runs.
 * @property {string[]} units Their names, in the same order in every worker.
 * @property {boolean} [joinsFiles] Whether any of them is more than one file.
 * @property {boolean} sharesAddons Whether the real command can run two of them in one process.
 * @property {(unit: number) => string[]} [trialFiles] A large unit's files, to try one by one.
 * @property {(unit: number, job: import('./log.cjs').Job) => Promise<Result>} run
 * @property {(unit: number) => Promise<void>} discard Gives the unit's next run a new realm.
 * @property {() => string[]} usedOutsideTests Sources that the framework's own process loaded.
 * @property {() => boolean} isWornOut Whether the whole worker should be replaced.
 * @property {() => Promise<void>} close Lets the project's global teardown run.
 */

/**
 * @typedef {{root: string, scratch: string}} Places The runner may start in a folder below `root`.
 * @typedef {Places & {program: string, args: string[]}} Command
 */

/** @param {(command: Command, sources: Sources) => Promise<Runner>} open */
function serveUnits(open) {
  /** @type {Sources} */
  let sources;
  /** @type {Runner} */
  let runner;
  /** @type {Command} */
  let command;
  /** @type {Trials} */
  let trials;
  /** @type {Trace} */
  let trace;
  return serve({
    async start(request) {
      sources = new Sources(request);
      trace = new Trace(request);
      command = { ...request.setup, root: request.root, scratch: request.scratch };
      runner = await open(command, sources);
      return runner.unfitReason ? { is: 'unfit', reason: runner.unfitReason } : undefined;
    },
    async survey() {
      const reply = await survey(runner, sources, trace, command);
      trials = new Trials(runner, sources, trace, reply.notes);
      return { ...reply, dirty: runner.isWornOut() };
    },
    /** @param {import('./survey.cjs').Note[]} notes */
    adopt(notes) {
      if (notes.map(({ unit }) => unit).join() !== runner.units.join()) {
        throw new Unsure('the test files differ from one start to the next');
      }
      trials = new Trials(runner, sources, trace, notes);
    },
    run: (request) => trials.run(/** @type {import('./trials.cjs').Request} */ (request)),
    close: () => runner?.close(),
  });
}

exports.serveUnits = serveUnits;
