// The Mocha worker. Spec files share one process, so a mutant survives only when all files that
// can share state with it have passed together and in order.
'use strict';

const { Realm } = require('../../javascript/realm/realm.cjs');
const { serveRealm } = require('../../javascript/realm/serve.cjs');
const { Survey, escapedLoader, requireGreen } = require('../../javascript/realm/survey.cjs');
const { Unsure } = require('../../javascript/shared/channel.cjs');
const { fingerprint } = require('../../javascript/shared/fingerprint.cjs');
const { Sources } = require('../../javascript/shared/sources.cjs');
const { ImportGroups } = require('./import-groups.cjs');
const { readSetup } = require('./options.cjs');
const { MochaProgram } = require('./program.cjs');

/** Packages that teach `require` to compile. They are loaded once, not for each run. */
const COMPILER =
  /\/node_modules\/(@babel\/register|@swc-node\/register|@swc\/register|coffeescript|esbuild-register|sucrase|ts-node|tsx)\//;

/**
 * @typedef {import('../../javascript/realm/run.cjs').Run} Run
 * @typedef {{paths: string[], print: string | undefined}} ModuleState
 * @typedef {object} OwnNotes
 * @property {import('../../javascript/realm/run.cjs').Cost} cost Of the whole suite.
 * @property {string[]} signatures What each file's tests reach.
 * @property {number[] | null} always The files that every run needs, or null if it needs all.
 * @property {number[][]} groups Files that run together.
 */

class MochaEngine {
  #setup;
  #usualGlobals = new Set(Object.getOwnPropertyNames(globalThis));
  /** @type {OwnNotes} */
  #notes = { cost: { loops: 0, ms: 0 }, signatures: [], always: null, groups: [] };

  /**
   * @param {import('../../javascript/shared/channel.cjs').Start} start
   * @param {import('./options.cjs').Setup} setup
   */
  constructor(start, setup) {
    const { home } = setup;
    this.#setup = setup;
    this.sources = new Sources(start);
    this.realm = new Realm(this.sources, start, ['uncaughtException']);
    const { commonJs } = this.realm.modules;
    commonJs.evict((path) => path.startsWith(`${home}/`));
    for (const path of setup.requires) if (COMPILER.test(path)) commonJs.load(path, false);
    this.realm.modules.share(home, setup.Mocha);
    this.realm.seal();
  }

  /** @param {import('../../javascript/shared/trace.cjs').Trace} trace */
  async survey(trace) {
    const { realm } = this;
    const { files } = this.#setup;
    const units = [...files.keys()];
    const imports = new ImportGroups();
    // What one package loads or keeps cannot be seen, so they all count as one module.
    realm.modules.onImport = (parent, child) => {
      if (child.startsWith(`${this.#setup.home}/`)) return;
      imports.join(parent, child.includes('/node_modules/') ? 'packages' : child);
    };
    realm.disk.children.follow();
    let program = this.#program(units);
    const run = await realm.execute(() => (program = this.#program(units)), { mutant: null });
    realm.modules.onImport = undefined;
    requireGreen(run);
    const traced = realm.disk.children.drain();
    if (escapedLoader(run, traced))
      throw new Unsure("a source is loaded by Node's own module loader");
    const survey = new Survey(this.sources, realm.folder, files, trace);
    survey.add(run, traced);

    const ms = units.map(() => 0);
    for (const section of run.sections) ms[section.unit] += section.ms;
    const first = units.slice(0, this.#setup.options.file?.length ?? 0);
    const always = program.hasOnly ? null : [...new Set([...first, ...program.rootHookUnits])];
    const leavesState = run.leaked || realm.disk.hasChanged();
    const isOneGroup = always?.length !== 0 || program.exits || leavesState || run.hasSpawned();
    const signatures = signaturesOf(run, units.length);
    const whole = { groups: [units], groupOfSource: [] };
    const { groups, groupOfSource } = isOneGroup ? whole : this.#groups(imports);
    const { sources } = this;
    const places = new Map(sources.files.map((path, index) => [path, groupOfSource[index] ?? 0]));
    return survey.reply(
      realm,
      { cost: run.cost, signatures, always, groups },
      {
        units: ms.map((it) => ({ ms: it })),
        groups,
        groupOf: (mutant) => places.get(sources.fileOf(mutant)) ?? 0,
        needsAllUnits: program.hasOnly,
      },
    );
  }

  /**
   * The first group is the whole suite. It serves sources that no smaller one is known to hold.
   * @param {ImportGroups} imports
   */
  #groups(imports) {
    const { files, requires } = this.#setup;
    const everywhere = new Set(requires.map((path) => imports.of(path)));
    /** @type {number[][]} */
    const groups = [[...files.keys()]];
    /** @type {Map<string, number>} */
    const numbers = new Map();
    files.forEach((file, unit) => {
      const root = imports.of(file);
      if (everywhere.has(root)) return;
      if (!numbers.has(root)) numbers.set(root, groups.push([]) - 1);
      groups[numbers.get(root) ?? 0].push(unit);
    });
    const groupOfSource = this.sources.files.map((path) => numbers.get(imports.of(path)) ?? 0);
    return { groups, groupOfSource };
  }

  /** @param {OwnNotes} notes */
  adopt(notes) {
    this.#notes = notes;
  }

  /**
   * @param {number[]} units
   * @param {number | null} mutant
   * @param {import('../../javascript/realm/run.cjs').KeepGoing} [keepGoing]
   */
  execute(units, mutant, keepGoing) {
    if (this.realm.tainted) throw new Unsure('a run left something that cannot be undone');
    return this.realm.execute(() => this.#program(units), { mutant, budget: this.#notes.cost, keepGoing });
  }

  /**
   * Another file can leave something in a module that decides this one only under a mutant.
   * @param {number} unit
   */
  async standsAlone(unit) {
    if (this.realm.tainted) return false;
    const { signatures, groups } = this.#notes;
    const alone = await this.#observe(unit, [unit]);
    // Files that one run leaves would meet the next, and no module shows them.
    if (alone.run.ending || this.realm.tainted || this.realm.disk.hasChanged()) return false;
    if (signaturesOf(alone.run, signatures.length)[unit] !== signatures[unit]) return false;
    const group = groups.findLast((units) => units.includes(unit)) ?? [];
    const { states } = await this.#observe(unit, group, alone.states);
    const isSame = (/** @type {ModuleState} */ { print }, /** @type {number} */ at) =>
      print !== undefined && print === states[at]?.print;
    return alone.states.length > 0 && alone.states.every(isSame);
  }

  /**
   * Runs files without a mutant, and notes the state of the modules as each turn of one of them
   * starts and ends.
   * @param {number} unit
   * @param {number[]} units
   * @param {ModuleState[]} [model] Says which modules, and how many turns, to look at.
   */
  async #observe(unit, units, model) {
    /** @type {ModuleState[]} */
    const states = [];
    let hasTurn = false;
    /** @type {MochaProgram['onTurn']} */
    const onTurn = (next, run) => {
      if (run.ending || hasTurn === (next === unit)) return;
      hasTurn = !hasTurn;
      const loaded = this.realm.modules.evaluated();
      const paths = model?.[states.length]?.paths ?? [...loaded.keys()].sort();
      const exports = paths.map((path) => loaded.get(path));
      states.push({ paths, print: fingerprint([exports, this.#globals(), { ...process.env }]) });
      if (states.length === model?.length) run.unsure('the rest need not run');
    };
    const program = () => Object.assign(this.#program(units), { onTurn });
    return { states, run: await this.realm.execute(program, { mutant: null }) };
  }

  /** The globals that the tests have added. Mocha's own hold the suites. */
  #globals() {
    const isAdded = (/** @type {string} */ name) =>
      !this.#usualGlobals.has(name) && !this.#setup.globals.includes(name);
    const names = Object.getOwnPropertyNames(globalThis).filter(isAdded).sort();
    return names.map((name) => [name, Reflect.get(globalThis, name)]);
  }

  /** @param {number[]} units */
  #program(units) {
    const all = [...new Set([...units, ...(this.#notes.always ?? [])])].sort((a, b) => a - b);
    return new MochaProgram(this.realm.modules, this.#setup, all);
  }
}

/**
 * For each file, the sites that its tests reach, in a form that can be compared.
 * @param {Run} run
 * @param {number} files
 */
function signaturesOf(run, files) {
  const sites = Array.from({ length: files }, () => new Set());
  for (const { unit, name, sites: reached } of run.sections) {
    if (name !== undefined) for (const site of reached) sites[unit].add(site);
  }
  return sites.map((set) => [...set].sort().join());
}

void serveRealm(async (start) => {
  // Type errors are no kills.
  process.env.TS_NODE_LOG_ERROR = 'true';
  // Babel's cache goes by the time of the file on disk, which holds no mutant.
  process.env.BABEL_DISABLE_CACHE = '1';
  return new MochaEngine(start, await readSetup(start.setup.program, start.setup.args));
});
