// Groups Vitest's test files into the units that are run together.
'use strict';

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
function hasOneWorker({ maxWorkers, fileParallelism, pool, poolOptions, providedOptions }) {
  const { singleFork, singleThread, maxForks, maxThreads } = poolOptions?.[pool] ?? {};
  // Vitest 5 fills in a number that suits the machine.
  const asked = providedOptions?.maxWorkers === false ? undefined : maxWorkers;
  const limit = maxForks ?? maxThreads ?? asked;
  return Boolean(singleFork || singleThread) || fileParallelism === false || Number(limit) === 1;
}

/**
 * Without isolation, which files meet in one process depends on the machine and on the timing,
 * so no sound test relies on it, unless the project asks for a single process.
 * @param {TestFile[]} files Of one kind.
 */
function shareModules(files) {
  const [{ isIsolated, project }] = files;
  if (isIsolated) return false;
  const { vitest = project.ctx } = project;
  return files.length <= FEW_FILES || [project.config, vitest.config].some(hasOneWorker);
}

/**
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
    (shareModules(members) ? [members] : members.map((file) => [file])).map((group) => ({
      name: `${group.map(nameOf).sort()[0]}${group.length > 1 ? ` and ${group.length - 1} more` : ''}`,
      kind,
      files: group,
    })),
  );
  return units.sort((a, b) => (`${a.kind}${a.name}` < `${b.kind}${b.name}` ? -1 : 1));
}

exports.unitsOf = unitsOf;
