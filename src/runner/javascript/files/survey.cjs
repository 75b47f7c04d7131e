// Runs every unit without a mutant, and notes what its tests reach.
'use strict';

const { relative } = require('node:path');

const { Unsure } = require('../shared/channel.cjs');
const { Children } = require('../shared/children.cjs');
const { distrusted, numbered } = require('../shared/distrusted.cjs');
const { unwatched } = require('../shared/escapes.cjs');
const { Reach } = require('../shared/reach.cjs');
const { fileTime, hasChanged, watchReads } = require('./changes.cjs');

/**
 * What a worker needs to know to run a unit.
 * @typedef {object} Note
 * @property {string} unit Its name.
 * @property {number} first The index of its first test.
 * @property {string[]} tests
 * @property {{iterations: number, ms: number}} usual
 * @property {boolean} spawns
 * @property {boolean} loadsAddon
 * @property {boolean} keepsState Whether it leaves something in its realm that no reset can undo.
 * @property {number[]} inText Mutants in a function whose text it reads.
 * @property {string[]} loadedByNode Sources, by their path from the runner's folder.
 */

/**
 * @param {string} unit
 * @param {import('./log.cjs').RunRecord} outcome
 */
function demandGreen(unit, { failure, doubt }) {
  if (doubt) throw new Unsure(`${unit}: ${doubt}`);
  if (!failure) return;
  throw new Unsure(`${failure.name ?? unit} fails in the worker: ${failure.output.trim()}`);
}

/**
 * The sources that a native addon may read, which no function of Node's shows. On this second run
 * the framework has their code already, and reads none itself.
 * @param {import('./serve.cjs').Runner} runner
 * @param {string[]} paths
 * @param {Note[]} notes
 */
async function readByAddons(runner, paths, notes) {
  const units = [...notes.keys()].filter((unit) => notes[unit].loadsAddon);
  if (units.length === 0) return [];
  const read = watchReads(paths);
  for (const unit of units) {
    // What the first run left in the addon may fail a test, and the others must still run.
    await runner.run(unit, { mutant: null, keepGoing: { hurried: false } });
    await runner.discard(unit);
  }
  return read();
}

/**
 * Runs the units that start a process or a thread again, to see what those reach.
 * @param {import('./serve.cjs').Runner} runner
 * @param {import('../shared/sources.cjs').Sources} sources
 * @param {{reach: Reach, notes: Note[], scratch: string}} survey
 */
async function followChildren(runner, sources, { reach, notes, scratch }) {
  const children = new Children(sources, scratch);
  for (const [unit, { spawns, first }] of notes.entries()) {
    if (!spawns) continue;
    if (!('getBuiltinModule' in process)) {
      reach.addAll(first);
      continue;
    }
    await runner.discard(unit);
    children.follow();
    const read = watchReads(sources.files);
    const { failure, doubt, lingering } = await runner.run(unit, { mutant: null, distrusted });
    const sites = new Set(children.drain());
    if (failure || doubt || lingering) reach.addAll(first);
    reach.add(sites, first);
    // A file that was read and not run may have been used in any way.
    for (const inFile of read().map((path) => sources.sitesIn(path))) {
      if (!inFile.some((site) => sites.has(site))) reach.add(inFile, first);
    }
    unwatched(() => sources.files.forEach((path) => sources.restore(path)));
    await runner.discard(unit);
  }
}

/**
 * @param {import('./serve.cjs').Runner} runner
 * @param {import('../shared/sources.cjs').Sources} sources
 * @param {import('../shared/trace.cjs').Trace} trace
 * @param {import('./serve.cjs').Places} places
 */
async function survey(runner, sources, trace, { root, scratch }) {
  const started = fileTime(scratch);
  const reach = new Reach(sources);
  // Files that share a process can keep state in a closure, which nothing shows.
  const spreads = runner.joinsFiles === true;
  /** @type {{name: string, ms: number, spreads: boolean, unit: number, file?: string}[]} */
  const tests = [];
  /** @type {Note[]} */
  const notes = [];
  /** @type {Map<string, number>} */
  const counts = new Map();

  for (const [index, unit] of runner.units.entries()) {
    const outcome = await runner.run(index, { mutant: null, surveying: true, distrusted });
    demandGreen(unit, outcome);
    if (outcome.taints) await runner.discard(index);

    const first = tests.length;
    const standIn = { name: unit, ms: outcome.used.ms, sites: outcome.outsideSites };
    const records = outcome.tests.length > 0 ? outcome.tests : [standIn];
    for (const { name, ms, sites } of records) {
      const earlier = counts.get(name) ?? 0;
      counts.set(name, earlier + 1);
      const file = runner.trialFiles?.(index).find((it) => name.startsWith(`${it} > `));
      reach.add(sites, tests.length);
      tests.push({ name: numbered(name, earlier).toWellFormed(), ms, spreads, unit: index, file });
    }
    reach.add(outcome.outsideSites, null);
    for (const site of outcome.examined) reach.examined.add(site);
    if (outcome.lingering) reach.addAll(first);
    for (const path of outcome.loadedByNode) reach.add(sources.sitesIn(path), first);
    for (const path of outcome.read) reach.decline(path, `${unit} reads the file as data`);
    notes.push({
      unit,
      first,
      tests: records.map(({ name }) => name),
      usual: outcome.used,
      spawns: outcome.spawned,
      loadsAddon: outcome.loadsAddon,
      keepsState: outcome.keepsState === true,
      inText: outcome.inText,
      loadedByNode: outcome.loadedByNode.map((path) => relative('.', path)),
    });
  }
  for (const path of await readByAddons(runner, sources.files, notes)) {
    reach.decline(path, 'a native addon may read the file');
  }
  for (const path of runner.usedOutsideTests()) {
    reach.decline(path, 'the configuration or the global setup uses the file');
  }
  const spills = spreads || notes.some((note) => note.loadsAddon) || hasChanged(root, started);
  await followChildren(runner, sources, { reach, notes, scratch });
  const units = notes.map((note) => ({ loads_addon: note.loadsAddon }));
  const isolation = { model: 'files', units, shares_addons: runner.sharesAddons };
  if (spills) trace.addAll();
  trace.addFiles(reach.unseenFiles());
  return { is: 'survey', tests, reach: reach.list(() => ({ spills })), isolation, shared: trace.take(), notes };
}

exports.survey = survey;
