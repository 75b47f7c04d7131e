// Shows that a loop is endless: it comes back to the same state, and can hear nothing from outside.
//
// The state is all that the loop's variables lead to. A function leads to the variables that its
// text names. If any of that could tell the time, read a file or hide a position, there is no proof.
'use strict';

const { isProxy, isSharedArrayBuffer } = require('node:util').types;

const { Inspector, visibleIn } = require('./inspector.cjs');

/** Taken before the inserts are hidden from it. */
const { toString } = Function.prototype;
const now = performance.now.bind(performance);

/** Turns between two samples. Most short periods divide it. */
const DISTANCE = 60;
/** The first sample may be of a call of the same loop that has since returned. */
const SAMPLES = 3;
/** After a sample that shows nothing, the loop runs this many times as long before the next. */
const PAUSE = 10;
const MAX_INSPECTED = 500;
const MAX_VALUES = 100_000;

/** The globals whose results follow from their arguments. */
const PURE = new Set(
  `Array BigInt Boolean Error Float32Array Float64Array Infinity Int16Array Int32Array Int8Array JSON
  Map Math NaN Number Object RangeError Reflect RegExp Set String Symbol SyntaxError TypeError
  Uint16Array Uint32Array Uint8Array WeakMap WeakSet console decodeURI decodeURIComponent encodeURI
  encodeURIComponent isFinite isNaN parseFloat parseInt undefined`.split(/\s+/),
);
const PURE_METHODS = new Set(
  [Math, ...[Array, Number, Object, String].flatMap((it) => [it, it.prototype])]
    .flatMap((it) => Object.getOwnPropertyNames(it))
    .filter((name) => name !== 'random'),
);
const NATIVE = /\{\s*\[native code\]\s*\}\s*$/;
const UNSEEN = /^\s*(?:\/\/.*|\/\*[^]*?\*\/)|\bprocess\.env\.|\b__mutgrade\b/gm;
/** A name that is no property, and any `+=` after it. A switch holds `-=` beside that. */
const NAME = /(?<![\p{ID_Continue}$])(?<![^.]\.)([\p{ID_Start}$_][\p{ID_Continue}$]*)(\s*[+-]=)?/gu;
/** Matches at the start of a statement, unless in doubt. Anywhere else the value of `text += a` may be read. */
const STATEMENT = /(?<=(?:[;})]|(?<!\$)\{|\belse|[\w\]'"`](?=\r?\n)|\bcase [^?:\n]*:)(?<!\/\/.*)\s*)/y;

class Unknown extends Error {}

/** @type {(object: object, key: string) => any} */
const own = (object, key) => Reflect.getOwnPropertyDescriptor(object, key)?.value;
/** @param {unknown} value */
const isObject = (value) => Object(value) === value;
/** @param {unknown} value */
const isNative = (value) => typeof value === 'function' && NATIVE.test(toString.call(value));

/**
 * Whether it is a part of the language that holds no state, in whichever context.
 * @param {object} object
 */
function isBuiltIn(object) {
  const owner = own(object, 'constructor');
  if (isNative(owner) && own(owner, 'prototype') === object) {
    return PURE.has(owner.name) || owner.name === 'Function';
  }
  const name = isNative(object) && own(object, 'name');
  return PURE.has(name) || PURE_METHODS.has(name);
}

/** One look at the state. */
class Sample {
  /** @type {Inspector | undefined} */
  #inspector;
  #inspected = 0;
  hasGrowingText = false;

  /**
   * A list that is the same for the same state, or nothing if some state cannot be seen.
   * @param {unknown[]} roots
   */
  take(roots) {
    try {
      return this.#walk(roots);
    } catch {
      return undefined;
    } finally {
      this.#inspector?.close();
    }
  }

  /** @param {unknown[]} roots */
  #walk(roots) {
    /** @type {Map<any, number>} Each object, numbered in the order in which it was met. */
    const met = new Map([[roots, 0]]);
    /** @type {unknown[]} */
    const state = [];
    for (const object of met.keys()) {
      for (const value of this.#heldBy(object)) {
        if (isObject(value) && !met.has(value)) met.set(value, met.size);
        state.push(isObject(value), isObject(value) ? met.get(value) : value);
      }
      if (state.push(undefined) > 2 * MAX_VALUES) throw new Unknown();
    }
    return state;
  }

  /** @param {any} object @returns {unknown[]} */
  #heldBy(object) {
    if (isProxy(object)) throw new Unknown();
    if (isBuiltIn(object)) return [own(object, 'name')];
    if (ArrayBuffer.isView(object) ? isSharedArrayBuffer(object.buffer) : isNative(object)) {
      throw new Unknown();
    }
    if (Array.isArray(object) && object.length > MAX_VALUES) throw new Unknown();
    const maker = own(Reflect.getPrototypeOf(object) ?? {}, 'constructor');
    const isPlain = isNative(maker) && ['Array', 'Object'].includes(maker.name);
    if ((isPlain && !own(object, 'constructor')) || ArrayBuffer.isView(object)) return visibleIn(object);
    if (++this.#inspected > MAX_INSPECTED) throw new Unknown();
    const { parts, scopes } = (this.#inspector ??= new Inspector()).hiddenIn(object);
    return visibleIn(object).concat(parts, typeof object === 'function' ? this.#named(object, scopes) : []);
  }

  /**
   * Its text, and the values of the outer variables that it names.
   * @param {Function} closure
   * @param {Record<string, unknown>[]} scopes
   */
  #named(closure, scopes) {
    const text = toString.call(closure).replace(UNSEEN, '');
    const global = scopes.pop();
    if (!global || /\brandom\b/.test(text)) throw new Unknown();
    /** @type {Map<string, boolean>} */
    const isRead = new Map();
    for (const { 1: name, 2: adds, index } of text.matchAll(NAME)) {
      STATEMENT.lastIndex = index;
      isRead.set(name, isRead.get(name) || !adds || !STATEMENT.test(text));
    }
    /** @type {unknown[]} */
    const values = [text];
    for (const [name, read] of isRead) {
      const scope = scopes.find((it) => Object.hasOwn(it, name));
      if (!scope && name in global && !(PURE.has(name) || name in Object.prototype)) throw new Unknown();
      if (!read && typeof scope?.[name] === 'string') this.hasGrowingText = true;
      else if (scope) values.push(scope[name]);
    }
    return values;
  }
}

/** @type {(a: unknown[], b: unknown[], isSame?: (a: unknown, b: unknown) => boolean) => boolean} */
const areSame = (a, b, isSame = Object.is) => a.length === b.length && a.every((it, at) => isSame(it, b[at]));
/** @type {(a: unknown, b: unknown) => boolean} */
const mayBeSame = (a, b) => Object.is(a, b) || (isObject(a) && isObject(b));

let pausedUntil = 0;

/** Follows one run of one loop. */
class Cycle {
  #turns = 0;
  /** @type {unknown[]} */
  #values = [];
  /** @type {unknown[] | undefined} */
  #state;
  #samples = 0;
  /** A function that the loop may call adds to a string, which could end it with an error. */
  hasGrowingText = false;

  /**
   * Takes a turn, and says whether the loop has now been seen to repeat.
   * @param {unknown[]} values Its variables.
   */
  isClosedBy(values) {
    if (++this.#turns % DISTANCE > 0) return false;
    const [before, started] = [this.#values, now()];
    this.#values = values;
    if (started < pausedUntil || !areSame(before, values, mayBeSame)) return false;
    const sample = new Sample();
    const state = sample.take(values);
    const hasFailed = !state || (this.#state !== undefined && !areSame(this.#state, state));
    if (hasFailed) pausedUntil = now() + PAUSE * (now() - started);
    this.#state = hasFailed ? undefined : state;
    this.#samples = hasFailed ? 0 : this.#samples + 1;
    this.hasGrowingText = sample.hasGrowingText;
    return this.#samples >= SAMPLES;
  }
}

exports.Cycle = Cycle;
