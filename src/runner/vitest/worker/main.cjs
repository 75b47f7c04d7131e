// The Vitest worker: holds Vite, and has the test files run in child processes that it keeps.
'use strict';

const { relative } = require('node:path');

const { kindOfRead } = require('../../javascript/files/readers.cjs');
const { serveUnits } = require('../../javascript/files/serve.cjs');
const { watchEscapes } = require('../../javascript/shared/escapes.cjs');
const { launch } = require('./launch.cjs');
const { Modules } = require('./modules.cjs');
const { OWN_READERS } = require('./own-readers.cjs');
const { Realm } = require('./realm.cjs');
const { allowsTrials, unitsOf } = require('./units.cjs');

/** Each realm is a process. */
const MAX_OPEN_REALMS = 4;

/**
 * @param {import('../../javascript/files/serve.cjs').Command} command
 * @param {import('../../javascript/shared/sources.cjs').Sources} sources
 * @returns {Promise<import('../../javascript/files/serve.cjs').Runner>}
 */
async function open(command, sources) {
  /** @type {Set<string>} */
  const usedHere = new Set();
  watchEscapes({
    paths: sources.files,
    onSpawn() {},
    onRead(path) {
      if (kindOfRead(OWN_READERS)) usedHere.add(path);
    },
  });
  const session = await launch(command);
  const modules = new Modules(session, sources, usedHere);
  const units = unitsOf(session.files);
  const paths = units.map(({ files }) => files.map(({ path }) => relative('.', path)));
  /** @type {Map<string, Realm>} By the kind of process; the least recently used comes first. */
  const realms = new Map();

  /** @param {string} kind */
  async function close(kind) {
    await realms.get(kind)?.close();
    realms.delete(kind);
  }

  return {
    units: units.map(({ name }) => name),
    joinsFiles: units.some(({ files }) => files.length > 1),
    sharesAddons: session.files.some(({ config }) => config.pool === 'threads'),
    unfitReason: session.unfitReason,
    trialFiles: (unit) => (allowsTrials(units[unit]) ? paths[unit] : []),
    async run(unit, job) {
      const { kind } = units[unit];
      const files = units[unit].files.filter((_, at) => !job.file || paths[unit][at] === job.file);
      const realm = realms.get(kind) ?? new Realm(session, modules, files[0], sources.files);
      realms.delete(kind);
      realms.set(kind, realm);
      modules.select(job.mutant);
      const result = await realm.run(files, job);
      if (realm.isWornOut) await close(kind);
      if (realms.size > MAX_OPEN_REALMS) await close([...realms.keys()][0]);
      return result;
    },
    discard: (unit) => close(units[unit].kind),
    usedOutsideTests: () => [...usedHere],
    isWornOut: () => false,
    async close() {
      await Promise.all([...realms.keys()].map(close));
      await session.finish();
    },
  };
}

void serveUnits(open);
