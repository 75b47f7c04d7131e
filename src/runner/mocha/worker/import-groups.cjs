// Groups files that import one another, since only those can share a module's state.
'use strict';

class ImportGroups {
  /** @type {Map<string, string>} */
  #links = new Map();

  /**
   * The file that stands for a file's whole group.
   * @param {string} path
   */
  of(path) {
    let top = path;
    for (let next; (next = this.#links.get(top)) !== undefined;) top = next;
    if (top !== path) this.#links.set(path, top);
    return top;
  }

  /**
   * @param {string} a
   * @param {string} b
   */
  join(a, b) {
    const [from, to] = [this.of(a), this.of(b)];
    if (from !== to) this.#links.set(to, from);
  }
}

exports.ImportGroups = ImportGroups;
