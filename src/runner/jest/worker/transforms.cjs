// Gives Jest the instrumented sources in place of those on disk, and transforms each text once.
'use strict';

const { rmSync } = require('node:fs');
const { sep } = require('node:path');

const { forgetStacks } = require('./stacks.cjs');

const PACKAGES = `${sep}node_modules${sep}`;
const SHEBANG = /^#!.*/;
/** What ts-jest says of a type error under `noEmitOnError`, even with its diagnostics off. */
const NOT_EMITTED = /^Unable to process /;
const NO_CHECK = '// @ts-nocheck\n';

/**
 * @typedef {{code: string, sourceMapPath: string | null}} Transformed
 *
 * @typedef {object} Request
 * @property {any} transformer
 * @property {string} project
 * @property {'' | 'Async'} mode How the names of the transformer's methods end.
 * @property {string} path
 * @property {any} options
 * @property {string} text
 */

/** @type {Map<string, string>} */
const packageTexts = new Map();

/** Stands in for a runtime's file cache. Packages do not change, so theirs outlives the runtime. */
class Texts extends Map {
  #sources;

  /** @param {import('../../javascript/shared/sources.cjs').Sources} sources */
  constructor(sources) {
    super();
    this.#sources = sources;
  }

  /** @param {string} path */
  get(path) {
    if (this.#sources.has(path)) return this.#sources.switched(path);
    return packageTexts.get(path) ?? super.get(path);
  }

  /** @param {string} path @param {string} text */
  set(path, text) {
    if (!path.includes(PACKAGES)) return super.set(path, text);
    packageTexts.set(path, text);
    return this;
  }
}

class Transforms {
  #sources;
  /** @type {number | null} A mutant that no switch holds, and so needs a text of its own. */
  #rewritten = null;
  /** @type {Map<string, Transformed>} */
  #lasting = new Map();
  /** @type {Map<string, Transformed>} */
  #ofMutant = new Map();
  #running = 0;
  /** @type {Map<string, string>} Where each file's source map is, for all runtimes. */
  sourceMaps = new Map();

  /** @param {import('../../javascript/shared/sources.cjs').Sources} sources */
  constructor(sources) {
    this.#sources = sources;
  }

  /** What a transformer reads or starts is not a test's doing. */
  get isBusy() {
    return this.#running > 0;
  }

  texts() {
    return new Texts(this.#sources);
  }

  /** @param {number | null} mutant */
  select(mutant) {
    const rewritten = mutant === null || this.#sources.canSwitch(mutant) ? null : mutant;
    if (rewritten === this.#rewritten) return;
    this.#rewritten = rewritten;
    // Jest keeps every text's code and map in its cache folder for good.
    for (const { sourceMapPath } of this.#ofMutant.values()) {
      if (!sourceMapPath) continue;
      rmSync(sourceMapPath, { force: true });
      rmSync(sourceMapPath.replace(/\.map$/, ''), { force: true });
    }
    this.#ofMutant.clear();
    forgetStacks();
  }

  /**
   * @param {any} transformer Jest's `ScriptTransformer`.
   * @param {string} project
   */
  wrap(transformer, project) {
    /** @type {Record<string | symbol, (path: string, options: any, text: string) => unknown>} */
    const own = {
      transform: (path, options, text) =>
        this.#transform({ transformer, project, mode: '', path, options, text }),
      transformAsync: async (path, options, text) =>
        this.#transform({ transformer, project, mode: 'Async', path, options, text }),
    };
    return new Proxy(transformer, {
      get: (target, name) => own[name] ?? target[name].bind(target),
    });
  }

  /**
   * @param {Request} request
   * @returns {Transformed | Promise<Transformed>}
   */
  #transform(request) {
    const { project, mode, path, options } = request;
    const key = `${project} ${mode} ${options.supportsStaticESM} ${path}`;
    const mutant = this.#rewrittenIn(path);
    const memory = mutant === null ? this.#lasting : this.#ofMutant;
    /** @param {Transformed} result */
    const keep = (result) => {
      // A test may write any other file before it loads it.
      if (this.#sources.has(path) || path.includes(PACKAGES)) memory.set(key, result);
      if (result.sourceMapPath) this.sourceMaps.set(path, result.sourceMapPath);
      return result;
    };
    const known = memory.get(key);
    if (known) return keep(known);

    const text = mutant === null ? request.text : this.#sources.mutated(mutant);
    /** @param {any} error */
    const retry = (error) => {
      if (!NOT_EMITTED.test(error?.message)) throw error;
      return this.#call(request, NO_CHECK + text.replace(SHEBANG, ''));
    };
    this.#running++;
    const done = () => void this.#running--;
    if (mode) {
      const result = Promise.resolve(this.#call(request, text));
      return result.catch(retry).then(keep).finally(done);
    }
    try {
      return keep(this.#call(request, text));
    } catch (error) {
      return keep(retry(error));
    } finally {
      done();
    }
  }

  /** @param {Request} request @param {string} text */
  #call({ transformer, mode, path, options }, text) {
    if (!this.#sources.has(path)) return transformer[`transform${mode}`](path, options, text);
    // `transform` would answer from a cache that goes by the time of the file on disk.
    const code = text.replace(SHEBANG, '');
    if (!transformer.shouldTransform(path)) return { code, sourceMapPath: null };
    return transformer[`transformSource${mode}`](path, code, { ...options, instrument: false });
  }

  /** @param {string} path */
  #rewrittenIn(path) {
    const mutant = this.#rewritten;
    return mutant !== null && this.#sources.fileOf(mutant) === path ? mutant : null;
  }
}

exports.Transforms = Transforms;
