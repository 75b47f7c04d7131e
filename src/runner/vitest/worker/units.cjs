// Groups Vitest's test files into the units that are run together.
'use strict';

const { availableParallelism } = require('node:os');
const { relative } = require('node:path');

/** Up to this many files without isolation are cheap enough to run together for every mutant. */
const FEW_FILES = 8;

/**
 * @typedef {import('./launch.cjs').TestFile} TestFile
 * @typedef {{name: string, kind: string, files: TestFile[]}} Unit Those of a kind share a process.
 */

/** @param {TestFile} file */
const nameOf = ({ path, config }) => `${config.name ? `${config.name}: ` : ''}${relative('.', path)}`;

/** @param {any} config A project's, or the root's. */
function hasOneWorker({ maxWorkers, fileParallelism, pool, poolOptions }) {
  const { singleFork, singleThread, maxForks, maxThreads } = poolOptions?.[pool] ?? {};
  const limit = maxForks ?? maxThreads ?? maxWorkers ?? availableParallelism() - 1;
  return Boolean(singleFork || singleThread) || fileParallelism === false || !(Number(limit) > 1);
}

/**
 * Whether a unit's files may be tried alone. Among several workers, any file can be the first of one.
 * @param {Unit} unit
 */
function allowsTrials({ files }) {
  const [{ project }] = files;
  const { vitest = project.ctx } = project;
  return files.length > FEW_FILES && ![project.config, vitest.config].some(hasOneWorker);
}

/**
 * Without isolation any two files may meet in one process, so they all run together.
 * @param {TestFile[]} files In the order in which Vitest would start them.
 * @returns {Unit[]}
 */
function unitsOf(files) {
  /** @type {Map<string, TestFile[]>} */
  const kinds = new Map();
  for (const file of files) {
    const kind = JSON.stringify([file.config.name, file.context.environment]);
    if (!kinds.has(kind)) kinds.set(kind, []);
    kinds.get(kind)?.push(file);
  }
  const units = [...kinds].flatMap(([kind, members]) =>
    (members[0].isIsolated ? members.map((file) => [file]) : [members]).map((group) => ({
      name: `${group.map(nameOf).sort()[0]}${group.length > 1 ? ` and ${group.length - 1} more` : ''}`,
      kind,
      files: group,
    })),
  );
  return units.sort((a, b) => (`${a.kind}${a.name}` < `${b.kind}${b.name}` ? -1 : 1));
}

exports.allowsTrials = allowsTrials;
exports.unitsOf = unitsOf;
