// Tells mutgrade which functions ran, in the file that `engine/warm/tracer.rs` describes.
'use strict';

const { openSync, realpathSync, writeSync } = require('node:fs');
const { join, resolve } = require('node:path');

const ANY = 0;

class Trace {
  #file;
  #marks;
  /** @type {Map<number, number[]>} */
  #bySite = new Map();
  /** @type {Map<string, number[]>} */
  #byFile = new Map();
  /** @type {Set<number>} The sites that fire as a file loads. */
  #loading = new Set();
  #pure;

  /** @param {import('./channel.cjs').Start} start */
  constructor({ root, scratch, plan }) {
    const real = (/** @type {string} */ path) => realpathSync(resolve(root, path));
    this.#file = openSync(join(scratch, 'trace'), 'r+');
    this.#marks = Buffer.alloc(plan.functions);
    this.#pure = new Set(plan.pure.map(real));
    for (const { path, entries } of /** @type {import('./sources.cjs').FilePlan[]} */ (plan.files)) {
      for (const { site, functions } of entries) this.#bySite.set(site, functions);
      this.#byFile.set(
        real(path),
        entries.flatMap(({ functions }) => functions),
      );
      if (entries.length > 0) this.#loading.add(entries[0].site);
    }
  }

  /**
   * Whether no test of this file can leave anything for another.
   * @param {string} path
   */
  isPure(path) {
    return this.#pure.has(resolve(path));
  }

  /** @param {number[]} sites */
  add(sites) {
    for (const site of sites) for (const number of this.#bySite.get(site) ?? []) this.#marks[number] = 1;
  }

  /**
   * For a test that has no bearing on the verdict, except that it may be the first to load a file.
   * @param {number[]} sites
   */
  addLoaded(sites) {
    this.add(sites.filter((site) => this.#loading.has(site)));
  }

  /**
   * For sources whose text was read, or run with no probes.
   * @param {Iterable<string>} paths
   */
  addFiles(paths) {
    for (const path of paths) for (const number of this.#byFile.get(resolve(path)) ?? []) this.#marks[number] = 1;
  }

  /** For a run in which another process or thread may have run anything. */
  addAll() {
    this.#marks[ANY] = 1;
  }

  /** Gives the numbers of the functions, and starts anew. */
  take() {
    const numbers = [...this.#marks.keys()].filter((it) => it !== ANY && (this.#marks[it] || this.#marks[ANY]));
    this.#marks.fill(0);
    return numbers;
  }

  /** Writes the marks, and starts anew. */
  write() {
    writeSync(this.#file, this.#marks, 0, this.#marks.length, 0);
    this.#marks.fill(0);
  }
}

exports.Trace = Trace;
