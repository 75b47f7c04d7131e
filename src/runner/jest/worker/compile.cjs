// Compiles each module once. Jest would compile it again for every test file.
'use strict';

const vm = require('node:vm');

const { Script, compileFunction } = vm;

/**
 * @typedef {object} Compiled
 * @property {string} code
 * @property {vm.Script} script
 * @property {(...args: any[]) => any} importer That of the runtime which last asked.
 */

/** @type {Map<string, Compiled>} */
const compiled = new Map();

/** Only Jest's runtime gives these options, and only these. @param {any} options */
const isFromJest = (options) =>
  typeof options?.importModuleDynamically === 'function' &&
  typeof options.filename === 'string' &&
  /runtimeSupportsVmModules/.test(String(options.importModuleDynamically));

/**
 * @param {string} key
 * @param {string} code
 * @param {any} options
 * @param {() => string} source
 */
function scriptFor(key, code, options, source) {
  const known = compiled.get(key);
  if (known?.code === code) {
    known.importer = options.importModuleDynamically;
    return known.script;
  }
  /** @type {Compiled} */
  const entry = {
    code,
    importer: options.importModuleDynamically,
    script: new Script(source(), {
      ...options,
      importModuleDynamically: (...args) => entry.importer(...args),
    }),
  };
  compiled.set(key, entry);
  return entry.script;
}

/** Jest 29 compiles with `Script`, and Jest 30 with `compileFunction`. */
function cacheCompilation() {
  vm.Script = new Proxy(Script, {
    construct(target, args, subclass) {
      const [code, options] = args;
      if (!isFromJest(options)) return Reflect.construct(target, args, subclass);
      return scriptFor(options.filename, code, options, () => code);
    },
  });
  vm.compileFunction = (code, parameters = [], options = {}) => {
    const { parsingContext: context, ...rest } = options;
    if (!context || !isFromJest(options)) return compileFunction(code, parameters, options);
    const source = () => `(function (${parameters.join()}) {\n${code.replace(/^#!.*/, '')}\n})`;
    const key = `${parameters.join()} ${options.filename}`;
    return scriptFor(key, code, { ...rest, lineOffset: -1 }, source).runInContext(context);
  };
}

exports.cacheCompilation = cacheCompilation;
