// Turns the sites that each test reached into the survey's list of mutants and their tests.
'use strict';

/** @typedef {{mutants: number[], tests?: number[], at_load?: boolean,
 *   read_as_text?: boolean, declined?: string}} Group */

class Reach {
  #sources;
  /** @type {Map<number, Set<number | null>>} */
  #bySite = new Map();
  /** @type {Set<number | null>} */
  #everywhere = new Set();
  /** @type {Map<string, string>} */
  #declined = new Map();
  /** @type {Set<string>} Sources at whose text a test looks. */
  readAsText = new Set();
  /** @type {Set<number>} Sites in functions at whose text a test may look. */
  examined = new Set();

  /** @param {import('./sources.cjs').Sources} sources */
  constructor(sources) {
    this.#sources = sources;
  }

  /**
   * @param {Iterable<number>} sites
   * @param {number | null} test `null` for code that ran outside any test.
   */
  add(sites, test) {
    for (const site of sites) {
      this.#bySite.set(site, (this.#bySite.get(site) ?? new Set()).add(test));
    }
  }

  /**
   * For a test whose reach cannot be seen.
   * @param {number | null} test
   */
  addAll(test) {
    this.#everywhere.add(test);
  }

  /**
   * Sends a file's mutants to `plain`.
   * @param {string} path
   * @param {string} reason
   */
  decline(path, reason) {
    this.#declined.set(path, reason);
  }

  /** The sources that are used in ways that no probe sees. */
  unseenFiles() {
    return [...this.#declined.keys(), ...this.readAsText];
  }

  /**
   * @param {(site: number, mutant: number) => object} more Further fields for a site's mutants.
   * @returns {Group[]}
   */
  list(more) {
    /** @type {Map<number | string, number[]>} */
    const groups = new Map();
    this.#sources.plans.forEach(({ site, declined }, mutant) => {
      // Only `plain` can tell a test of that text from a test of what it does.
      const isExamined = site !== undefined && this.examined.has(site);
      const own = isExamined ? "a test reads its function's text" : site;
      const key = declined ?? this.#declined.get(this.#sources.fileOf(mutant)) ?? own;
      if (key === undefined) return;
      if (!groups.has(key)) groups.set(key, []);
      groups.get(key)?.push(mutant);
    });
    return [...groups].map(([key, mutants]) => {
      if (typeof key === 'string') return { mutants, declined: key };
      const reachers = new Set([...(this.#bySite.get(key) ?? []), ...this.#everywhere]);
      const tests = [...reachers].filter((test) => test !== null);
      const group = { mutants, tests, at_load: reachers.has(null), ...more(key, mutants[0]) };
      return { ...group, read_as_text: this.readAsText.has(this.#sources.fileOf(mutants[0])) };
    });
  }
}

exports.Reach = Reach;
