// Makes Node's own `require` reuse compiled code and forget its modules between runs.
//
// Node's loader stays in place because tests and their helpers rely on its details: they edit
// `require.cache`, wrap `Module._load` and add to `require.extensions`.
'use strict';

const { dirname, extname } = require('node:path');
const { compileFunction } = require('node:vm');
const { WRAPPER_PARAMETERS } = require('./formats.cjs');
const { Memo } = require('./memo.cjs');

/** @type {any} */
const Module = require('node:module');
const { _load: load, _resolveFilename: resolveFilename, isBuiltin } = Module;
const { _compile: compile } = Module.prototype;
const loadScript = Module._extensions['.js'];
const WRAPPER = Module.wrapper[0];

/** @typedef {(module: any, path: string) => void} Handler */

class CommonJs {
  #modules;
  #isSealed = false;
  /** @type {Memo<Function>} */
  #wrappers = new Memo();
  /** @type {Memo<string>} */
  #hookOutput = new Memo();
  /** @type {Map<string, string>} */
  #resolved = new Map();
  /** @type {Set<string>} Modules that last from run to run. */
  #resident = new Set();
  /** @type {{path: string, text: string} | undefined} What a hook is compiling. */
  #compiling;
  /** @type {Set<string>} The extensions that a resident hook compiles. */
  #hooked = new Set();
  /** @type {Handler} */
  #handler = (module, path) => this.#loadScript(module, path);

  /** @param {import('./modules.cjs').Modules} modules */
  constructor(modules) {
    this.#modules = modules;
    const self = this;
    Module._extensions['.js'] = this.#handler;
    Module._load = this.#load.bind(this);
    Module._resolveFilename = this.#resolve.bind(this);
    /** @param {[code: string, path: string, format?: string]} args */
    Module.prototype._compile = function (...args) {
      return self.#evaluate(this, ...args);
    };
  }

  /** Keeps the modules loaded so far, and remembers the output of the hooks among them. */
  seal() {
    this.#isSealed = true;
    this.#resident = new Set(Object.keys(Module._cache));
    for (const [extension, hook] of Object.entries(Module._extensions)) {
      if (hook === this.#handler || extension === '.json' || extension === '.node') continue;
      this.#hooked.add(extension);
      /** @type {Handler} */
      Module._extensions[extension] = (module, path) => this.#loadThrough(hook, module, path);
    }
  }

  /**
   * Forgets the modules loaded so far, which are the worker's own.
   * @param {(path: string) => boolean} isKept
   */
  evict(isKept) {
    this.#resident = new Set(Object.keys(Module._cache).filter(isKept));
    this.forget();
  }

  forget() {
    for (const path in Module._cache) {
      // An addon cannot be loaded twice.
      if (!this.#resident.has(path) && !path.endsWith('.node')) delete Module._cache[path];
    }
  }

  /**
   * The exports of each file that this run has evaluated.
   * @returns {[path: string, exports: unknown][]}
   */
  evaluated() {
    const paths = Object.keys(Module._cache).filter((path) => !this.#resident.has(path));
    return paths.map((path) => [path, Module._cache[path]?.exports]);
  }

  isCompiling() {
    return this.#compiling !== undefined;
  }

  /** @param {string} path */
  isHooked(path) {
    return extname(path) !== '.js' && this.#hooked.has(extname(path));
  }

  /** @param {string} name */
  loadBuiltin(name) {
    return load(name);
  }

  /**
   * @param {string} path
   * @param {boolean} isMain
   */
  load(path, isMain) {
    return Module._load(path, null, isMain);
  }

  /**
   * @param {string} request
   * @param {any} parent
   * @param {unknown[]} rest
   */
  #load(request, parent, ...rest) {
    if (isBuiltin(request)) return this.#modules.builtin(request);
    const exports = load(request, parent, ...rest);
    if (parent?.filename) {
      this.#modules.onImport?.(parent.filename, Module._resolveFilename(request, parent));
    }
    return exports;
  }

  /**
   * @param {string} request
   * @param {any} parent
   * @param {boolean} [isMain]
   * @param {{paths?: string[]}} [options]
   */
  #resolve(request, parent, isMain, options) {
    if (options?.paths) return resolveFilename(request, parent, isMain, options);
    const key = `${parent?.filename}\0${request}`;
    const path = this.#resolved.get(key) ?? resolveFilename(request, parent, isMain, options);
    this.#resolved.set(key, path);
    return path;
  }

  /** @type {Handler} */
  #loadScript(module, path) {
    const modules = this.#modules;
    // A hook asks for the text by replacing the module's `_compile`.
    if (Object.hasOwn(module, '_compile')) return module._compile(modules.text(path), path);
    if (!modules.isEsModule(path)) return module._compile(modules.code(path), path);
    return this.#requireEsModule(module, path, () => loadScript(module, path));
  }

  /**
   * @param {any} module
   * @param {string} path
   * @param {() => void} leaveToNode Node's own loader never forgets a module.
   */
  #requireEsModule(module, path, leaveToNode) {
    const modules = this.#modules;
    if (!this.#isSealed || this.isCompiling() || modules.isShared(path)) return leaveToNode();
    if (!path.includes('/node_modules/'))
      modules.refuse(`${path} is an ES module that is required`);
    return modules.esModules.require(module, path, leaveToNode);
  }

  /**
   * @param {Handler} hook
   * @param {any} module
   * @param {string} path
   */
  #loadThrough(hook, module, path) {
    const text = this.#modules.text(path);
    const code = this.#hookOutput.find(path, text);
    if (code !== undefined) return module._compile(code, path);
    const outer = this.#compiling;
    this.#compiling = Object.hasOwn(module, '_compile') ? undefined : { path, text };
    try {
      return hook(module, path);
    } catch (error) {
      if (this.#compiling) this.#modules.refuse(`a require hook cannot compile ${path}`);
      throw error;
    } finally {
      this.#compiling = outer;
    }
  }

  /**
   * @param {any} module
   * @param {string} code
   * @param {string} path
   * @param {string} [format]
   */
  #evaluate(module, code, path, format) {
    const isPlain = format !== 'module' && Module.wrapper[0] === WRAPPER;
    if (this.#compiling?.path === path) {
      if (isPlain) this.#hookOutput.keep(path, this.#compiling.text, code);
      this.#compiling = undefined;
    }
    const leaveToNode = () => compile.call(module, code, path, format);
    if (format === 'module') return this.#requireEsModule(module, path, leaveToNode);
    if (!isPlain) return leaveToNode();
    const wrapper = this.#wrappers.get(path, code, () => this.#wrap(code, path));
    const { exports } = module;
    return wrapper.call(exports, exports, requireFor(module), module, path, dirname(path));
  }

  /**
   * @param {string} code
   * @param {string} filename
   */
  #wrap(code, filename) {
    const importModuleDynamically = this.#modules.esModules.importerFor(filename);
    return this.#modules.compile(filename, () =>
      compileFunction(code, WRAPPER_PARAMETERS, { filename, importModuleDynamically }),
    );
  }
}

/** @param {any} module */
function requireFor(module) {
  /** @param {string} id */
  const require = (id) => module.require(id);
  /** @type {(id: string, options?: object) => string} */
  const resolve = (id, options) => Module._resolveFilename(id, module, false, options);
  Object(resolve).paths = (/** @type {string} */ id) => Module._resolveLookupPaths(id, module);
  require.resolve = resolve;
  require.main = Object(process).mainModule;
  require.extensions = Module._extensions;
  require.cache = Module._cache;
  return require;
}

exports.CommonJs = CommonJs;
