// Logs the calls of functions that have been instrumented, without running any of their code.
// The log's format is described in `log.rs`.
'use strict';

const { openSync, writeSync } = process.getBuiltinModule('fs');
const { types } = process.getBuiltinModule('util');
const { stringify } = JSON;

const MAX_CALLS = 1000;
const MAX_CALLS_FROM_A_LINE = 200;
const MAX_CHARACTERS = 1500;
const MAX_DEPTH = 5;
const MAX_VALUES = 20;
/** Where an instrumented test leaves the line that it is on. */
const TEST = Symbol.for('mutgrade test');

const callsLog = openSync(`${__dirname}/calls.jsonl`, 'a');
const reachLog = openSync(`${__dirname}/reach.jsonl`, 'a');
/** @type {Map<string | number, number>} */
const counts = new Map();
/** @type {Record<string, Set<number>>} */
const noted = { entered: new Set(), reached: new Set(), overflow: new Set() };
let order = 0;
let running = 0;

// The mutant meets the same draws as the original, so that chance does not pass for a difference.
const { random } = Math;
let seed = Number(process.env.MUTGRADE_SEED) * 7919 || 1;
if (!Object.hasOwn(random, 'mock')) {
  Math.random = () => (running > 0 ? (seed = (seed * 48271) % 2147483647) / 2147483647 : random());
}

/**
 * @param {number} descriptor
 * @param {object} record
 */
function log(descriptor, record) {
  try {
    writeSync(descriptor, `${stringify(record)}\n`);
  } catch {
    // The tests must go on as they would have.
  }
}

/**
 * @param {string} what
 * @param {number} number
 */
function note(what, number) {
  if (!noted[what].has(number)) log(reachLog, { [what]: number });
  noted[what].add(number);
}

/** @param {string | number} key */
function count(key) {
  const total = (counts.get(key) ?? 0) + 1;
  counts.set(key, total);
  return total;
}

/**
 * A property's value, unless a getter gives it.
 *
 * @param {object | null} object
 * @param {string} key
 * @returns {any}
 */
function field(object, key) {
  for (; object && !types.isProxy(object); object = Object.getPrototypeOf(object)) {
    const found = Object.getOwnPropertyDescriptor(object, key);
    if (found) return found.value;
  }
}

/** @param {object} object */
function className(object) {
  const name = field(field(Object.getPrototypeOf(object), 'constructor'), 'name');
  return typeof name === 'string' ? name : 'Object';
}

/** Turns values into text of bounded size. */
class Writer {
  room = MAX_CHARACTERS;
  /** @type {unknown[]} */
  inside = [];

  /**
   * @param {any} value
   * @returns {string}
   */
  value(value) {
    if (this.room <= 0) return '…';
    if (typeof value !== 'object' || value === null) {
      const text = this.atom(value);
      this.room -= text.length;
      return text;
    }
    if (this.inside.includes(value)) return '<cycle>';
    if (this.inside.length >= MAX_DEPTH) return '…';
    this.inside.push(value);
    try {
      return this.compound(value);
    } catch {
      return '<object …>';
    } finally {
      this.inside.pop();
    }
  }

  /** @param {any} value */
  atom(value) {
    switch (typeof value) {
      case 'string':
        return stringify(value.slice(0, this.room)) + (value.length > this.room ? '…' : '');
      case 'function': {
        const name = field(value, 'name');
        return name && typeof name === 'string' ? `<function ${name}>` : '<function>';
      }
      case 'bigint':
        return `${value}n`;
      default:
        return Object.is(value, -0) ? '-0' : String(value);
    }
  }

  /** @param {any} value */
  compound(value) {
    if (types.isProxy(value) || value === globalThis) return '<object …>';
    const name = className(value);
    const item = (/** @type {unknown} */ it) => this.value(it);
    if (Array.isArray(value)) {
      return `[${this.join(Array.prototype.keys.call(value), (at) => this.property(value, at))}]`;
    } else if (types.isDate(value)) {
      return `Date(${stringify(Date.prototype.toJSON.call(value))})`;
    } else if (types.isRegExp(value)) {
      return RegExp.prototype.toString.call(value);
    } else if (types.isTypedArray(value)) {
      return `${name}([${this.join(Uint8Array.prototype.values.call(value), item)}])`;
    } else if (types.isSet(value)) {
      return `${name}([${this.join(Set.prototype.values.call(value), item)}])`;
    } else if (types.isMap(value)) {
      return `${name}([${this.join(Map.prototype.entries.call(value), item)}])`;
    }
    const keys = Object.keys(value).filter((key) => key !== 'stack');
    const fields = this.join(keys, (key) => {
      this.room -= key.length;
      return `${/^[\w$]+$/.test(key) ? key : stringify(key)}: ${this.property(value, key)}`;
    });
    if (types.isNativeError(value) || value instanceof Error) {
      return `${name}(${item(field(value, 'message'))})${fields && ` { ${fields} }`}`;
    }
    const isPlain = name === 'Object' && !(Symbol.toStringTag in value);
    // Private fields, promises and iterators keep their state out of sight.
    if (!fields) return isPlain ? '{}' : `<${name} …>`;
    return isPlain ? `{ ${fields} }` : `${name} { ${fields} }`;
  }

  /**
   * @param {object} object
   * @param {string | number} key
   */
  property(object, key) {
    const found = Object.getOwnPropertyDescriptor(object, key);
    return found?.get ? '<getter …>' : this.value(found?.value);
  }

  /**
   * @template T
   * @param {Iterable<T>} items
   * @param {(item: T) => string} write
   */
  join(items, write) {
    const kept = [];
    for (const item of items) {
      if (this.room <= 0) return [...kept, '…'].join(', ');
      kept.push(write(item));
      this.room -= 2;
    }
    return kept.join(', ');
  }
}

/** @param {unknown} value */
const describe = (value) => new Writer().value(value);

/**
 * @param {string[] | undefined} values
 * @param {unknown} value
 */
function keep(values, value) {
  if (values && values.length <= MAX_VALUES) {
    values.push(values.length < MAX_VALUES ? describe(value) : '…');
  }
}

/** One run of a function's body. */
class Call {
  /** @type {Record<string, unknown> | undefined} */
  record;
  /** @type {Record<number, string[]>} */
  probes = {};
  /** @type {string[]} */
  yielded = [];
  kind = 'returned';
  /** @type {any} */
  result;

  /**
   * @param {number} id
   * @param {ArrayLike<unknown>} values
   * @param {unknown} receiver
   */
  constructor(id, values, receiver) {
    running += 1;
    note('entered', id);
    const test = /** @type {any} */ (globalThis)[TEST];
    if (count(`${id} ${test}`) > MAX_CALLS_FROM_A_LINE || count(id) > MAX_CALLS) {
      note('overflow', id);
      return;
    }
    this.values = Array.from(values);
    this.receiver = receiver === globalThis ? undefined : receiver;
    this.record = { function: id, order: order++, test, ...this.state() };
  }

  state() {
    const writer = new Writer();
    return {
      arguments: writer.join(this.values ?? [], (it) => writer.value(it)),
      receiver: this.receiver === undefined ? undefined : describe(this.receiver),
    };
  }

  /** @param {unknown} value */
  gives(value) {
    this.kind = 'returned';
    return (this.result = value);
  }

  /** @param {unknown} error */
  threw(error) {
    this.kind = 'raised';
    return (this.result = error);
  }

  /** @param {unknown} value */
  yields(value) {
    if (this.record) keep(this.yielded, value);
    return value;
  }

  end() {
    running -= 1;
    if (!this.record) return;
    const { result } = this;
    // The `then` of a subclass may start work.
    if (!types.isPromise(result) || className(result) !== 'Promise') return this.write();
    result.then(this.gives.bind(this), (error) => void this.threw(error)).then(() => this.write());
  }

  write() {
    /** @type {Record<string, string | undefined>} */
    const outcomes = { [this.kind]: describe(this.result) };
    if (this.yielded.length > 0) outcomes.yielded = this.yielded.join(', ');
    for (const [part, text] of Object.entries(this.state())) {
      if (text !== this.record?.[part]) outcomes[part] = text;
    }
    log(callsLog, { ...this.record, probes: this.probes, outcomes });
  }
}

module.exports = {
  Call,

  /**
   * Gives the list for the probe's values, if a call is being recorded.
   *
   * @param {number} probe
   * @param {Call | undefined} call
   */
  reach(probe, call) {
    note('reached', probe);
    return call?.record && (call.probes[probe] ??= []);
  },

  /**
   * @param {string[] | undefined} values
   * @param {unknown} value
   */
  value(values, value) {
    keep(values, value);
    return value;
  },
};
