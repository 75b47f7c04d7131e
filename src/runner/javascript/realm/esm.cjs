// Loads ES modules through `node:vm`, since Node's own loader never forgets one.
'use strict';

const { statSync } = require('node:fs');
const Module = require('node:module');
const { dirname } = require('node:path');
const { fileURLToPath, pathToFileURL } = require('node:url');
const vm = require('node:vm');
const { Memo } = require('./memo.cjs');

const DYNAMIC_IMPORT = /\bimport\s*[(/]/;
/** What `require` gives for a module that has a default export, as in Node. */
const FACADE = `export * from 'it'; export { default } from 'it'; export const __esModule = true;`;

class EsModules {
  /** @type {Map<string, string[]>} What each imported CommonJS module exports. */
  exportNames = new Map();
  /** @type {Map<string, object>} The exports of resident modules, by URL. */
  shared = new Map();
  /** @type {[unit: number, path: string][]} The packages that each program loads by `require`. */
  required = [];
  #unit = -1;
  /** @type {Map<string, vm.Module>} Those of the present program, by path. */
  #requirable = new Map();
  #modules;
  /** @type {((specifier: string, parent: string) => string) | undefined} */
  #resolver;
  /** @type {Map<string, string>} */
  #resolved = new Map();
  /** @type {Memo<Buffer>} */
  #bytecode = new Memo();
  /** @type {Map<string, vm.Module>} By URL. */
  #loaded = new Map();
  /** @type {(() => void)[]} Each copies a built-in module's exports to its ES form. */
  #syncs = [];
  /** @type {Promise<unknown>} Two links at once would trip over the modules that they share. */
  #linking = Promise.resolve();

  /** @param {import('./modules.cjs').Modules} modules */
  constructor(modules) {
    this.#modules = modules;
    Module.syncBuiltinESMExports = () => this.#syncs.forEach((sync) => sync());
  }

  forget() {
    this.#loaded.clear();
    this.#requirable.clear();
    this.#syncs = [];
  }

  /**
   * The namespace of each file that this run has evaluated.
   * @returns {[path: string, exports: unknown][]}
   */
  evaluated() {
    const sources = [...this.#loaded].filter(([, module]) => module instanceof vm.SourceTextModule);
    const done = sources.filter(([, module]) => module.status === 'evaluated');
    return done.map(([url, module]) => [fileURLToPath(url), module.namespace]);
  }

  /**
   * Evaluates a file and gives its namespace.
   * @param {string} path
   */
  async import(path) {
    const url = pathToFileURL(path).href;
    return (await this.#import(url, url)).namespace;
  }

  /**
   * Links what a program is known to `require`, which cannot wait for that. Evaluates nothing.
   * @param {number} unit
   */
  async linkRequired(unit) {
    this.#unit = unit;
    for (const [, path] of this.required.filter(([owner]) => owner === unit)) {
      const url = pathToFileURL(path).href;
      const module = await this.#link(url, url);
      const has = (/** @type {string} */ name) => name in module.namespace;
      const needsFacade = has('default') && !has('__esModule') && !has('module.exports');
      const given = needsFacade ? new vm.SourceTextModule(FACADE) : module;
      if (needsFacade) await given.link(() => module);
      this.#requirable.set(path, given);
    }
  }

  /**
   * Fills a CommonJS module with the exports of an ES module.
   * @param {{exports: unknown}} holder
   * @param {string} path
   * @param {() => void} leaveToNode Serves a module that is not yet known, in a run that is then void.
   */
  require(holder, path, leaveToNode) {
    const module = this.#requirable.get(path);
    if (!module) {
      leaveToNode();
      this.required.push([this.#unit, path]);
      return;
    }
    if (module.status === 'evaluating') this.#modules.refuse(`${path} is required in a cycle`);
    // Node has required this module, so nothing in it awaits, and it is evaluated at once.
    module.evaluate().catch(() => {});
    if (module.status === 'errored') throw module.error;
    const namespace = Object(module.namespace);
    holder.exports = 'module.exports' in namespace ? namespace['module.exports'] : namespace;
  }

  /**
   * What serves `import()` in a CommonJS file.
   * @param {string} path
   * @returns {any}
   */
  importerFor(path) {
    return (/** @type {string} */ specifier) => this.#import(specifier, pathToFileURL(path).href);
  }

  /**
   * @param {string} specifier
   * @param {string} parent
   */
  async #import(specifier, parent) {
    const module = await this.#link(specifier, parent);
    await module.evaluate();
    return module;
  }

  /**
   * @param {string} specifier
   * @param {string} parent
   */
  #link(specifier, parent) {
    const linked = this.#linking.then(async () => {
      await this.prepare();
      const module = this.#find(specifier, parent);
      if (module.status === 'unlinked') await module.link(this.#linker);
      return module;
    });
    this.#linking = linked.catch(() => {});
    return linked;
  }

  /** Loads what only ES modules need, which projects without them need not wait for. */
  async prepare() {
    this.#resolver ??= (await import('./resolve.mjs')).resolve;
  }

  /** @type {vm.ModuleLinker} */
  #linker = (specifier, parent) => this.#find(specifier, parent.identifier);

  /**
   * @param {string} specifier
   * @param {string} parent
   */
  #find(specifier, parent) {
    const url = this.#resolve(specifier, parent);
    if (url.startsWith('file:'))
      this.#modules.onImport?.(fileURLToPath(parent), fileURLToPath(url));
    const module = this.#loaded.get(url) ?? this.#create(url);
    this.#loaded.set(url, module);
    return module;
  }

  /**
   * @param {string} specifier
   * @param {string} parent
   */
  #resolve(specifier, parent) {
    const key = `${parent}\0${specifier}`;
    const known = this.#resolved.get(key);
    if (known !== undefined) return known;
    const url = this.#resolver?.(specifier, parent) ?? '';
    if (url.startsWith('file:') && !statSync(new URL(url), { throwIfNoEntry: false })?.isFile()) {
      const message = `Cannot find module '${fileURLToPath(url)}' imported from ${fileURLToPath(parent)}`;
      throw Object.assign(new Error(message), { code: 'ERR_MODULE_NOT_FOUND' });
    }
    // Tests put a new query on a URL to get a fresh module, so these would pile up.
    if (!url.includes('?')) this.#resolved.set(key, url);
    return url;
  }

  /**
   * @param {string} url
   * @returns {vm.Module}
   */
  #create(url) {
    const modules = this.#modules;
    if (url.startsWith('node:')) return this.#fromBuiltin(url);
    const shared = this.shared.get(url);
    if (shared) return synthetic(url, namesOf(shared), () => shared);
    if (!url.startsWith('file:')) modules.refuse('the code imports a URL that is not a file');
    const path = fileURLToPath(url);
    if (path.endsWith('.json')) return synthetic(url, [], () => modules.commonJs.load(path, false));
    if (!/\.[cm]?[jt]s$/.test(path) || modules.commonJs.isHooked(path)) {
      modules.refuse(`${path} is imported, but is not plain JavaScript`);
    }
    return modules.isEsModule(path) ? this.#fromSource(url, path) : this.#fromCommonJs(url, path);
  }

  /** @param {string} url */
  #fromBuiltin(url) {
    // A module can be linked before its run has a stand-in for this one.
    const exports = () => this.#modules.builtin(url);
    const names = Object.keys(exports());
    const module = synthetic(url, names, exports);
    this.#syncs.push(() => names.forEach((name) => module.setExport(name, exports()[name])));
    return module;
  }

  /**
   * Node finds the names by scanning the text. They are learned here by running it.
   * @param {string} url
   * @param {string} path
   */
  #fromCommonJs(url, path) {
    const modules = this.#modules;
    const names = this.exportNames.get(path) ?? this.#learnNames(path);
    return synthetic(url, names, () => {
      const exports = modules.commonJs.load(path, false);
      if (namesOf(exports).join() !== names.join()) modules.refuse(`${path} exports other names`);
      return exports;
    });
  }

  /** @param {string} path */
  #learnNames(path) {
    const names = namesOf(this.#modules.commonJs.load(path, false));
    this.exportNames.set(path, names);
    return names;
  }

  /**
   * @param {string} url
   * @param {string} path
   */
  #fromSource(url, path) {
    const code = this.#modules.code(path);
    const cachedData = this.#bytecode.find(path, code);
    /** @type {any} */
    const options = {
      identifier: url,
      cachedData,
      importModuleDynamically: (/** @type {string} */ specifier) => this.#import(specifier, url),
      initializeImportMeta: (/** @type {object} */ meta) => this.#describe(meta, url, path),
    };
    const module = this.#modules.compile(path, () => new vm.SourceTextModule(code, options));
    // A module that is made from bytecode loses its `importModuleDynamically`.
    if (!cachedData && !DYNAMIC_IMPORT.test(code)) {
      this.#bytecode.keep(path, code, Object(module).createCachedData());
    }
    return module;
  }

  /**
   * @param {object} meta
   * @param {string} url
   * @param {string} filename
   */
  #describe(meta, url, filename) {
    const resolve = (/** @type {string} */ specifier) => this.#resolver?.(specifier, url);
    Object.assign(meta, { dirname: dirname(filename), filename, resolve, url });
    Object.defineProperty(meta, 'main', {
      get: () =>
        filename === process.argv[1] && this.#modules.refuse('a test uses import.meta.main'),
    });
  }
}

/** @param {unknown} exports */
const namesOf = (exports) => Object.keys(Object(exports)).filter((name) => name !== 'default');

/**
 * @param {string} identifier
 * @param {string[]} names
 * @param {() => any} evaluate Gives the default export, whose properties are the others.
 */
function synthetic(identifier, names, evaluate) {
  const fill = () => {
    const exports = evaluate();
    for (const name of names) module.setExport(name, exports[name]);
    module.setExport('default', exports);
  };
  const module = new vm.SyntheticModule([...new Set([...names, 'default'])], fill, { identifier });
  return module;
}

exports.EsModules = EsModules;
