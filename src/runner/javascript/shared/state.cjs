// Remembers what outlives a test's modules, and puts it back: globals, built-ins and the process.
'use strict';

const { Environment } = require('./environment.cjs');

const { defineProperty, deleteProperty, getOwnPropertyDescriptor, isExtensible, ownKeys } = Reflect;
const { is } = Object;
const { chdir, cwd } = process;

const BUILT_INS = `Array BigInt Boolean Buffer Date Error Function Intl JSON Map Math Number Object
  Promise Reflect RegExp Set String Symbol URL WeakMap console`.split(/\s+/);
const CORE_MODULES = 'child_process crypto fs fs/promises http https net os path util'.split(' ');
/** What tests put on the standard streams, whose other properties change by themselves. */
const STREAM_STUBS = ['write', 'isTTY', 'columns'];

/** The own properties of one object. */
class Snapshot {
  #object;
  /** @type {(string | symbol)[]} */
  #keys = [];
  /** @type {PropertyDescriptor[]} */
  #descriptors = [];
  /** @type {(() => void)[]} Undoes assignments that went through a setter. */
  #undo = [];

  /** @param {any} object */
  constructor(object) {
    this.#object = object;
    for (const key of ownKeys(object)) this.#watchSetter(key);
    this.#record();
  }

  #record() {
    this.#keys = ownKeys(this.#object);
    this.#descriptors = this.#keys.map((key) => getOwnPropertyDescriptor(this.#object, key) ?? {});
  }

  /**
   * Many of Node's globals load on first use, so their values are read only once overwritten.
   * @param {string | symbol} key
   */
  #watchSetter(key) {
    const object = this.#object;
    const undo = this.#undo;
    const { get, set, configurable } = getOwnPropertyDescriptor(object, key) ?? {};
    if (!get || !set || !configurable || Object.hasOwn(object, 'constructor')) return;
    defineProperty(object, key, {
      set(value) {
        if (this === object) {
          const old = get.call(object);
          undo.push(() => set.call(object, old));
        }
        set.call(this, value);
      },
    });
  }

  /** @param {number} index */
  #holds(index) {
    const { get, value } = this.#descriptors[index];
    const key = this.#keys[index];
    if (get) return getOwnPropertyDescriptor(this.#object, key)?.get === get;
    return is(this.#object[key], value);
  }

  isIntact() {
    const count = this.#keys.length;
    if (this.#undo.length > 0 || ownKeys(this.#object).length !== count) return false;
    try {
      for (let index = 0; index < count; index++) if (!this.#holds(index)) return false;
      return true;
    } catch {
      return false;
    }
  }

  /** @returns {{changed: boolean, restored: boolean}} */
  restore() {
    const object = this.#object;
    let changed = this.#undo.length > 0;
    let restored = isExtensible(object);
    for (const undo of this.#undo.splice(0).reverse()) undo();
    const known = new Set(this.#keys);
    for (const key of ownKeys(object)) {
      if (known.has(key)) continue;
      // A symbol that cannot be deleted is how a library marks that it has run before.
      if (deleteProperty(object, key)) changed = true;
      else if (typeof key === 'string') restored = false;
    }
    this.#keys.forEach((key, index) => {
      const was = this.#descriptors[index];
      const now = getOwnPropertyDescriptor(object, key);
      if (now && now.get === was.get && is(now.value, was.value)) return;
      if (!defineProperty(object, key, was)) restored = false;
      const onlyLoaded = was.get && now && !now.get && is(object[key], now.value);
      if (!onlyLoaded) changed = true;
    });
    if (restored) this.#record();
    return { changed, restored };
  }
}

class State {
  /** Whether the last `restore` found anything to undo. */
  changed = false;
  /** @type {Map<object, Snapshot>} */
  #snapshots = new Map();
  #environment = new Environment();
  #folder = cwd();
  /** @type {any[]} */
  #streams = [process.stdout, process.stderr];
  #listeners = new Map(process.eventNames().map((name) => [name, listenersOf(name)]));

  /** @param {any} [global] */
  constructor(global = globalThis) {
    this.#add(global);
    for (const name of BUILT_INS) this.watch(global[name]);
    if (global !== globalThis) return;
    this.#add(process);
    this.#add(process.argv);
  }

  /**
   * Also remembers `object` and its prototype, as they are now.
   * @param {any} object
   */
  watch(object) {
    this.#add(object);
    this.#add(object?.prototype);
  }

  /** Node's own modules outlive every run, and a failed test may leave its stand-ins on them. */
  watchCoreModules() {
    for (const name of CORE_MODULES) this.watch(require(`node:${name}`));
  }

  /** @param {unknown} object */
  #add(object) {
    if (Object(object) !== object || this.#snapshots.has(Object(object))) return;
    this.#snapshots.set(Object(object), new Snapshot(object));
  }

  /** Undoes every change. Returns false if one cannot be undone. */
  restore() {
    this.changed = false;
    let restored = true;
    this.#restoreListeners();
    for (const snapshot of this.#snapshots.values()) {
      if (snapshot.isIntact()) continue;
      const outcome = snapshot.restore();
      this.changed ||= outcome.changed || !outcome.restored;
      restored &&= outcome.restored;
    }
    this.#restoreProcess();
    return restored;
  }

  #restoreListeners() {
    for (const name of new Set([...process.eventNames(), ...this.#listeners.keys()])) {
      const was = this.#listeners.get(name) ?? [];
      const now = listenersOf(name);
      for (const listener of now) if (!was.includes(listener)) emitter.off(name, listener);
      for (const listener of was) if (!now.includes(listener)) emitter.on(name, listener);
      this.changed ||= now.length !== was.length;
    }
  }

  #restoreProcess() {
    if (this.#environment.restore()) this.changed = true;
    if (cwd() !== this.#folder) {
      chdir(this.#folder);
      this.changed = true;
    }
    for (const stream of this.#streams) {
      for (const key of STREAM_STUBS) {
        this.changed ||= stream[key] !== Object.getPrototypeOf(stream)[key];
        delete stream[key];
      }
    }
  }
}

/** @type {import('node:events').EventEmitter} */
const emitter = process;

/** @param {string | symbol} name */
function listenersOf(name) {
  return /** @type {(() => void)[]} */ (emitter.listeners(name));
}

exports.State = State;
