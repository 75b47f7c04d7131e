// Gives each run its own modules, dependencies included, while each text is compiled only once.
'use strict';

const { readFileSync } = require('node:fs');
const Module = require('node:module');
const { join } = require('node:path');
const { pathToFileURL } = require('node:url');
const { unwatched } = require('../shared/escapes.cjs');
const { CommonJs } = require('./commonjs.cjs');
const { EsModules } = require('./esm.cjs');
const { isEsModule, stripTypes } = require('./formats.cjs');
const { Memo } = require('./memo.cjs');
const { NOT_COMPILED } = require('./run.cjs');

/** Classes of built-in modules whose methods tests are known to replace. */
const SHARED_CLASSES = ['Agent', 'ClientRequest', 'Server', 'Socket'];

/**
 * @typedef {object} Host
 * @property {(path: string) => string | undefined} textOf The text to use in place of a file's.
 * @property {(object: unknown) => void} onBuiltin Gets each part of Node that a run is handed.
 * @property {(reason: string) => void} unsure
 */

class Modules {
  /** @type {Record<string, unknown>} What a run gets in place of built-in modules. */
  standIns = {};
  /** @type {((parent: string, child: string) => void) | undefined} */
  onImport;
  #host;
  /** @type {string | undefined} */
  #sharedFolder;
  /** @type {Map<string, string>} */
  #dependencies = new Map();
  /** @type {Memo<string>} */
  #stripped = new Memo();
  /** @type {Map<string, unknown>} */
  #builtins = new Map();

  /** @param {Host} host */
  constructor(host) {
    this.#host = host;
    this.commonJs = new CommonJs(this);
    this.esModules = new EsModules(this);
    for (const name of ['register', 'registerHooks'].filter((name) => name in Module)) {
      Object(Module)[name] = () => this.refuse('the code registers module hooks');
    }
  }

  /**
   * Has `import` of a resident package give its one instance.
   * @param {string} folder
   * @param {object} exports
   */
  share(folder, exports) {
    this.#sharedFolder = `${folder}/`;
    this.esModules.shared.set(pathToFileURL(join(folder, 'index.js')).href, exports);
  }

  /** @param {string} path */
  isShared(path) {
    return this.#sharedFolder !== undefined && path.startsWith(this.#sharedFolder);
  }

  /** From now on, what is loaded lasts for one run. */
  seal() {
    this.#builtins.clear();
    this.commonJs.seal();
    for (const part of [Module, Object(Module)._extensions, require('node:fs')]) {
      this.#host.onBuiltin(part);
    }
  }

  forget() {
    this.commonJs.forget();
    this.esModules.forget();
  }

  /** The exports of each file that this run has evaluated, but for those of the framework. */
  evaluated() {
    const all = [...this.commonJs.evaluated(), ...this.esModules.evaluated()];
    return new Map(all.filter(([path]) => !this.isShared(path)));
  }

  /** Whether a hook of `require` is reading files in order to compile one. */
  isCompiling() {
    return this.commonJs.isCompiling();
  }

  /** How much has been learned that the loader has to know before a run starts. */
  learned() {
    return this.esModules.exportNames.size + this.esModules.required.length;
  }

  /**
   * @param {string} reason
   * @returns {never}
   */
  refuse(reason) {
    this.#host.unsure(reason);
    throw new Error(reason);
  }

  /**
   * A file's text for this run. Tests may write the project's files, but not its dependencies.
   * @param {string} path
   */
  text(path) {
    const known = this.#host.textOf(path) ?? this.#dependencies.get(path);
    if (known !== undefined) return known;
    const text = unwatched(() => readFileSync(path, 'utf8'));
    if (path.includes('/node_modules/')) this.#dependencies.set(path, text);
    return text;
  }

  /**
   * A file's text as JavaScript.
   * @param {string} path
   */
  code(path) {
    const text = this.text(path);
    return this.compile(path, () => this.#stripped.get(path, text, () => stripTypes(path, text)));
  }

  /**
   * Leaves a source that does not compile to `plain`, which has no inserts to blame.
   * @template T
   * @param {string} path
   * @param {() => T} action
   */
  compile(path, action) {
    try {
      return action();
    } catch (error) {
      if (this.#host.textOf(path) !== undefined) this.#host.unsure(NOT_COMPILED);
      throw error;
    }
  }

  /** @param {string} path */
  isEsModule(path) {
    return isEsModule(path, () => this.code(path));
  }

  /**
   * @param {string} name
   * @returns {any}
   */
  builtin(name) {
    if (name in this.standIns) return this.standIns[name];
    if (!this.#builtins.has(name)) {
      const exports = this.commonJs.loadBuiltin(name);
      this.#builtins.set(name, exports);
      for (const part of ['promises', ...SHARED_CLASSES]) this.#host.onBuiltin(exports[part]);
      this.#host.onBuiltin(exports);
    }
    return this.#builtins.get(name);
  }

  /**
   * Loads a file as Node loads the one on its command line.
   * @param {string} path
   */
  async runMain(path) {
    if (this.isEsModule(path)) await this.esModules.import(path);
    else this.commonJs.load(path, true);
  }

  /**
   * Loads a file of either kind, and gives its exports.
   * @param {string} path
   * @returns {Promise<any>}
   */
  async load(path) {
    const native = !this.commonJs.isHooked(path) && this.isEsModule(path);
    return native ? this.esModules.import(path) : this.commonJs.load(path, false);
  }
}

exports.Modules = Modules;
