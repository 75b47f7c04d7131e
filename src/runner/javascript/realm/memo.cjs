// Keeps what was compiled from each file's latest texts.
'use strict';

/** The original with probes, the original without, and a mutant. */
const TEXTS_PER_FILE = 3;

/** @template T */
class Memo {
  /** @type {Map<string, {text: string, value: T}[]>} Most recently used first. */
  #files = new Map();

  /**
   * @param {string} path
   * @param {string} text
   * @returns {T | undefined}
   */
  find(path, text) {
    const entries = this.#files.get(path) ?? [];
    const index = entries.findIndex((entry) => entry.text === text);
    if (index > 0) entries.unshift(...entries.splice(index, 1));
    return index < 0 ? undefined : entries[0].value;
  }

  /**
   * @param {string} path
   * @param {string} text
   * @param {T} value
   */
  keep(path, text, value) {
    const others = this.#files.get(path)?.slice(0, TEXTS_PER_FILE - 1) ?? [];
    this.#files.set(path, [{ text, value }, ...others]);
    return value;
  }

  /**
   * @param {string} path
   * @param {string} text
   * @param {() => T} make
   */
  get(path, text, make) {
    return this.find(path, text) ?? this.keep(path, text, make());
  }
}

exports.Memo = Memo;
