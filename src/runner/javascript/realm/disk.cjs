// The sandbox as other processes see it: the sources on disk, and the files that tests leave.
'use strict';

const { lstatSync, readdirSync } = require('node:fs');
const { join } = require('node:path');
const { Children } = require('../shared/children.cjs');
const { unwatched } = require('../shared/escapes.cjs');

const NOT_WATCHED = new Set(['.git', 'node_modules']);

class Disk {
  #sources;
  #root;
  /** @type {number | null} */
  #mutant = null;
  /** @type {string | undefined} */
  #before;

  /**
   * @param {import('../shared/sources.cjs').Sources} sources
   * @param {string} root
   * @param {string} scratch
   */
  constructor(sources, root, scratch) {
    this.#sources = sources;
    this.#root = root;
    this.children = new Children(sources, scratch);
  }

  /** To be called when mutgrade has reset the sandbox. */
  wasReset() {
    this.#mutant = null;
    this.#before = undefined;
  }

  /**
   * Makes the sources on disk hold this mutant, or none.
   * @param {number | null} mutant
   */
  hold(mutant) {
    const old = this.#mutant;
    if (mutant === old) return;
    this.#mutant = mutant;
    unwatched(() => {
      if (old !== null) this.#sources.restore(this.#sources.fileOf(old));
      if (mutant !== null) this.#sources.write(mutant);
    });
  }

  /** To be called before tests get a chance to write. */
  willChange() {
    this.#before ??= this.#describe(this.#root);
  }

  /** Whether tests have left the project's files changed since the last reset. */
  hasChanged() {
    return this.#before !== undefined && this.#before !== this.#describe(this.#root);
  }

  /**
   * @param {string} folder
   * @returns {string}
   */
  #describe(folder) {
    const entries = readdirSync(folder, { withFileTypes: true }).map((entry) => {
      const path = join(folder, entry.name);
      if (NOT_WATCHED.has(entry.name) || this.#sources.has(path)) return '';
      if (entry.isDirectory()) return `${entry.name}/(${this.#describe(path)})`;
      return `${entry.name}/${lstatSync(path, { throwIfNoEntry: false })?.ctimeMs}`;
    });
    return entries.join('/');
  }
}

exports.Disk = Disk;
