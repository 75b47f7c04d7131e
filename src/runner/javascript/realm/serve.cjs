// Serves mutgrade for a runner whose test files are given fresh modules for each run.
'use strict';

const { resolve } = require('node:path');
const { serve } = require('../shared/channel.cjs');
const { Trace } = require('../shared/trace.cjs');
const { Index } = require('./survey.cjs');

/**
 * @typedef {import('./run.cjs').Run} Run
 * @typedef {import('../shared/channel.cjs').Reply} Reply
 * @typedef {import('../shared/channel.cjs').RunRequest & {units: number[], is_control: boolean}} Request
 *
 * @typedef {object} Framework
 * @property {import('./realm.cjs').Realm} realm
 * @property {(trace: Trace) => Promise<Reply>} survey
 * @property {(notes: any) => void} adopt
 * @property {(units: number[], mutant: number | null, keepGoing?: import('./run.cjs').KeepGoing) => Promise<Run>} execute
 *   Runs test files in one process, in the order given.
 * @property {boolean} [isolatesFiles] Whether each file has a process, and so a `execute`, of its own.
 * @property {(unit: number) => Promise<boolean>} standsAlone
 *   Whether an unmutated file does by itself what it does among the others.
 */

/**
 * @param {Framework} framework
 * @param {Index} index
 * @param {Trace} trace
 * @param {Request} request
 */
async function runUnits(framework, index, trace, request) {
  const { units, mutant } = request;
  if (request.is_control) {
    const doubt = { is: 'doubt', reason: 'a test file depends on the others' };
    return (await framework.standsAlone(units[0])) ? {} : { ending: doubt };
  }
  const keepGoing = request.keep_going ? { hurried: request.is_hurried } : undefined;
  const runs = [];
  for (const together of framework.isolatesFiles ? units.map((unit) => [unit]) : [units]) {
    const run = await framework.execute(together, mutant, keepGoing);
    runs.push(run);
    if (keepGoing ? run.ending?.is === 'unsure' : run.ending) break;
  }
  for (const run of runs) index.addTo(trace, run, request.reaching);
  trace.write();
  return { ...index.facts(runs), left_state: !framework.isolatesFiles && runs[0].leaked };
}

/**
 * Runs a worker.
 * @param {(start: import('../shared/channel.cjs').Start) => Framework | Promise<Framework>} create
 */
function serveRealm(create) {
  /** @type {Framework} */
  let framework;
  /** @type {Index} */
  let index;
  /** @type {Trace} */
  let trace;

  /** @param {import('./survey.cjs').Notes} notes */
  function adopt(notes) {
    index = new Index(notes);
    const { modules, folder } = framework.realm;
    for (const [path, names] of notes.exportNames) {
      modules.esModules.exportNames.set(resolve(folder, path), names);
    }
    modules.esModules.required = notes.required.map(([unit, path]) => [unit, resolve(folder, path)]);
    framework.adopt(notes);
  }

  return serve({
    async start(request) {
      trace = new Trace(request);
      framework = await create(request);
    },
    async survey() {
      const reply = await framework.survey(trace);
      adopt(/** @type {any} */ (reply.notes));
      return { ...reply, dirty: framework.realm.tainted };
    },
    adopt,
    async run(request) {
      const { realm } = framework;
      if (request.was_reset) realm.disk.wasReset();
      const facts = await runUnits(framework, index, trace, /** @type {Request} */ (request));
      return { is: 'ran', ...facts, left_files: realm.disk.hasChanged(), dirty: realm.isDirty() };
    },
  });
}

exports.serveRealm = serveRealm;
