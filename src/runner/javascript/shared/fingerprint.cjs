// Sums up all the state that can be reached from a value, that in closures and private fields too.
'use strict';

const Module = require('node:module');
const { isModuleNamespaceObject, isProxy } = require('node:util').types;

const { probe } = require('./probe.cjs');

/** Past these, looking costs more than it is likely to save. */
const MAX_INSPECTED = 3000;
const MAX_VALUES = 300_000;
/** What the inspector tells of an object that is no state, or that the walk finds by itself. */
const NO_STATE = /^\[\[(Prototype|FunctionLocation|GeneratorLocation|\w*Array(Buffer\w*)?)\]\]$/;
const HANDOVER = 'mutgrade.handover';

/** @param {object} object */
function valuesOf(object) {
  return Reflect.ownKeys(object).map((key) => Reflect.getOwnPropertyDescriptor(object, key)?.value);
}

/** The parts of Node and of the language, which are put back after each run in another way. */
function builtIns() {
  const loaded = /** @type {string[]} */ (Object(process).moduleLoadList);
  const names = loaded.map((entry) => entry.replace('NativeModule ', 'node:'));
  const tops = [globalThis, ...names.filter(Module.isBuiltin).map((name) => require(name))];
  const isObject = (/** @type {unknown} */ value) => Object(value) === value;
  const parts = tops.flatMap(valuesOf).filter(isObject);
  const natives = parts.filter((part) => typeof part === 'function');
  const others = [Math, JSON, Reflect, console, probe];
  return new Set([...tops, ...natives, ...natives.flatMap(valuesOf), ...others]);
}

/**
 * A module object or a `require`, which lead to every other module.
 * @param {object} object
 */
function isLoader(object) {
  if (isProxy(object)) return false;
  const isRequire = typeof object === 'function' && Object.hasOwn(object, 'extensions');
  return object instanceof Module || (isRequire && Object.hasOwn(object, 'cache'));
}

/** Reads what only a debugger can see. */
class Inspector {
  #session = new (require('node:inspector').Session)();
  /** @type {{value?: unknown}} Passes values between this code and the inspector. */
  #handover = {};
  #handoverId;

  constructor() {
    this.#session.connect();
    Reflect.set(globalThis, Symbol.for(HANDOVER), this.#handover);
    const expression = `globalThis[Symbol.for('${HANDOVER}')]`;
    this.#handoverId = this.#post('evaluate', { expression }).result.objectId;
    Reflect.deleteProperty(globalThis, Symbol.for(HANDOVER));
  }

  /**
   * Its closures, private fields, entries and the like.
   * @param {object} object
   * @returns {unknown[]}
   */
  hiddenIn(object) {
    this.#handover.value = object;
    const { objectId } = this.#call('function () { return this.value; }');
    const found = this.#post('getProperties', { objectId, ownProperties: true });
    /** @type {{name: string, value?: any}[]} */
    const all = [...(found.internalProperties ?? []), ...(found.privateProperties ?? [])];
    const parts = all.filter(({ name, value }) => value && !NO_STATE.test(name));
    if (parts.length === 0) return [];
    this.#call('function (...values) { this.value = values; }', parts.map(({ value }) => value));
    return /** @type {any[]} */ (this.#handover.value).flatMap((value, index) => {
      if (parts[index].name !== '[[Scopes]]') return [value];
      const scopes = Array.from(value, (/** @type {any} */ scope) => scope.object);
      // The last is the global object.
      return scopes.slice(0, -1);
    });
  }

  close() {
    this.#session.disconnect();
  }

  /** @param {string} functionDeclaration @param {object[]} [args] */
  #call(functionDeclaration, args) {
    const call = { objectId: this.#handoverId, functionDeclaration, arguments: args };
    return this.#post('callFunctionOn', call).result;
  }

  /** @param {string} method @param {object} parameters @returns {any} */
  #post(method, parameters) {
    let reply;
    // A session with its own thread is answered at once.
    this.#session.post(`Runtime.${method}`, parameters, (_error, result) => (reply = result));
    return reply;
  }
}

/** @param {object} object */
function hidesNothing(object) {
  if (isProxy(object) || typeof object === 'function') return false;
  return [Object.prototype, Array.prototype, null].includes(Reflect.getPrototypeOf(object));
}

/**
 * @param {object} object
 * @returns {unknown[]}
 */
function visibleIn(object) {
  if (isProxy(object)) return [];
  if (ArrayBuffer.isView(object)) {
    return [Buffer.from(object.buffer, object.byteOffset, object.byteLength).toString('base64')];
  }
  if (isModuleNamespaceObject(object)) return Object.values(object);
  const parts = [Reflect.getPrototypeOf(object), object instanceof Date && object.getTime()];
  return Reflect.ownKeys(object).reduce((/** @type {unknown[]} */ all, key) => {
    const { value, get, set } = Reflect.getOwnPropertyDescriptor(object, key) ?? {};
    all.push(key, get ?? set ?? value);
    return all;
  }, parts);
}

/**
 * @param {unknown} root
 * @returns {string | undefined} Nothing if the state is too large, or cannot be read.
 */
function fingerprint(root) {
  let inspector;
  try {
    inspector = new Inspector();
    return walk(root, inspector);
  } catch {
    return undefined;
  } finally {
    inspector?.close();
  }
}

/** @param {unknown} root @param {Inspector} inspector */
function walk(root, inspector) {
  const skipped = builtIns();
  const hash = require('node:crypto').createHash('sha1');
  /** @type {Map<any, number>} Each object, numbered in the order in which it was met. */
  const met = new Map([[[root], 0]]);
  let [inspected, count] = [0, 0];
  /** @param {any} value */
  const nameOf = (value) => {
    if (Object(value) !== value) return `${typeof value} ${String(value)}`;
    if (skipped.has(value) || isLoader(value)) return 'built in';
    if (!met.has(value)) met.set(value, met.size);
    return met.get(value);
  };
  for (const object of met.keys()) {
    const isPlain = hidesNothing(object) || ArrayBuffer.isView(object);
    const values = visibleIn(object).concat(isPlain ? [] : inspector.hiddenIn(object));
    if (!isPlain) inspected++;
    if (inspected > MAX_INSPECTED || (count += values.length) > MAX_VALUES) return undefined;
    hash.update(`${values.map(nameOf).join()}\n`);
  }
  return hash.digest('hex');
}

exports.fingerprint = fingerprint;
