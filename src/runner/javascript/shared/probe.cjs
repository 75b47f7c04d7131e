// What instrumented code calls: it records the sites reached and counts loop iterations.
'use strict';

const vm = require('node:vm');

const { Cycle } = require('./cycle.cjs');
const { hideInserts } = require('./function-text.cjs');

const cpuUsage = process.cpuUsage.bind(process);
const { is } = Object;
const { ceil } = Math;
const now = performance.now.bind(performance);

// No count proves a loop endless. Once the count is far past the original's, a loop is called
// endless if it is seen to get no nearer its end or to come back to the same state, or else if it
// outlasts the time limit that these tests alone would have.
const SPARE_ITERATIONS = 2000;
const ITERATION_FACTOR = 10;
const SPARE_MS = 3000;
const TIME_FACTOR = 5;
/** The time limit that the user set, or 0. */
const SET_LIMIT_MS = 1000 * Number(process.env.MUTGRADE_TIMEOUT ?? 0);
const STUCK_TURNS = 1000;
/** In a run that keeps going, once one test has been found endless, the others are given up after this long. */
const HURRIED_MS = 30;
/** Iterations between two looks at the bound. */
const STRIDE = 1024;
/** Watching slows a loop, so after this many strides only one in this many is watched. */
const WATCHED_STRIDES = 32;

/** @type {boolean[]} */
const seen = [];
/** @type {number[]} */
let hits = [];

const count = { fuel: STRIDE, granted: STRIDE, bound: Infinity, graceMs: 0, watching: false };
/** @type {{wall: number, cpu: number} | undefined} When the bound was passed. */
let overrun;

function cpuMs() {
  const { user, system } = cpuUsage();
  return (user + system) / 1000;
}

function graceIsOver() {
  overrun ??= { wall: now(), cpu: cpuMs() };
  // Processor time costs more to read, but a busy machine does not stretch it.
  return now() - overrun.wall > count.graceMs && cpuMs() - overrun.cpu > count.graceMs;
}

/** @param {'stuck' | 'endless' | 'given up'} why */
function stop(why) {
  if (!probe.endless || probe.isStuck) {
    probe.endless = true;
    probe.gaveUp = why === 'given up';
    probe.isStuck = why === 'stuck';
    probe.onEndless?.();
  }
  // After a stuck loop the code may go on, to show whether an error there does any harm.
  if (!probe.isStuck) count.fuel = 0;
  throw new Error('mutgrade stopped an endless loop');
}

function refuel() {
  if ((probe.endless && !probe.isStuck) || (count.granted > count.bound && graceIsOver())) {
    stop(count.graceMs > HURRIED_MS ? 'endless' : 'given up');
  }
  const strides = ceil((count.granted - count.bound) / STRIDE);
  count.watching = strides > 0 && (strides < WATCHED_STRIDES || strides % WATCHED_STRIDES === 0);
  count.fuel += STRIDE;
  count.granted += STRIDE;
}

/**
 * @param {unknown} from
 * @param {unknown} to
 */
const change = (from, to) => (typeof from === 'number' && typeof to === 'number' ? to - from : NaN);

/** A loop's last turn, and for how many turns in a row it has got no nearer its end. */
class Progress {
  stuck = 0;
  /** @type {any[]} */
  last = [NaN, NaN, NaN, NaN, NaN];

  /**
   * @param {any} lower The loop goes on while this is below `upper`, if its condition is that simple.
   * @param {any} upper
   * @param {unknown} a The variables of its condition.
   * @param {unknown} b
   * @param {unknown} c
   */
  turn(lower, upper, a, b, c) {
    const { last } = this;
    const rise = change(last[0], lower);
    const lift = change(last[1], upper);
    // An index one past the end of a list adds an item with each turn. One short of it is a queue.
    const pushing = rise > 0 && rise === lift && lower === upper;
    const fleeing = (rise < 0 && lift === 0) || (rise === 0 && lift > 0) || pushing;
    const still =
      is(lower, last[0]) &&
      is(upper, last[1]) &&
      is(a, last[2]) &&
      is(b, last[3]) &&
      is(c, last[4]);
    this.stuck = fleeing || still ? this.stuck + 1 : 0;
    last[0] = lower;
    last[1] = upper;
    last[2] = a;
    last[3] = b;
    last[4] = c;
  }
}

/** @type {(Progress | undefined)[]} By loop, kept only past the bound. */
let progress = [];
/** @type {(Cycle | undefined)[]} */
let cycles = [];

const probe = {
  /** The mutant that is switched on, or -1. */
  on: -1,
  /** Code can catch what an endless loop throws, so this outranks any pass or failure. */
  endless: false,
  /** The loop that was stopped may only have been long. */
  gaveUp: false,
  /** Only an error could have ended the loop that was stopped. One may yet have come. */
  isStuck: false,
  /** @type {Set<number>} Mutants whose switch was taken out of a function's text. */
  inText: new Set(),
  /** @type {Set<number>} The sites in functions whose text the project's own code has read. */
  examined: new Set(),
  /** @type {(() => void) | undefined} */
  onEndless: undefined,

  /** @param {number} site */
  hit(site) {
    if (seen[site] === true) return;
    seen[site] = true;
    hits[hits.length] = site;
  },

  /** Counts a turn of a loop. Like `hit`, `enter`, `watch` and `compare`, it must return nothing. */
  loop() {
    if (--count.fuel < 0) refuel();
  },

  /** Counts a turn of a loop, and says whether to `watch` it. */
  due() {
    probe.loop();
    return count.watching;
  },

  /** @param {number} loop */
  enter(loop) {
    if (overrun !== undefined) progress[loop] = cycles[loop] = undefined;
  },

  /** @type {(loop: number, mayThrow: boolean, lower: unknown, upper: unknown, a?: unknown, b?: unknown, c?: unknown) => void} */
  watch(loop, mayThrow, lower, upper, a, b, c) {
    const watched = (progress[loop] ??= new Progress());
    watched.turn(lower, upper, a, b, c);
    if (watched.stuck > STUCK_TURNS) stop(mayThrow ? 'stuck' : 'endless');
  },

  /** @type {(loop: number, mayThrow: boolean, ...values: unknown[]) => void} */
  compare(loop, mayThrow, ...values) {
    const cycle = (cycles[loop] ??= new Cycle());
    if (cycle.isClosedBy(values)) stop(mayThrow || cycle.hasGrowingText ? 'stuck' : 'endless');
  },

  /** The sites reached since the last call. */
  drain() {
    const sites = hits;
    hits = [];
    for (const site of sites) seen[site] = false;
    return sites;
  },

  /**
   * Starts a new count.
   * @param {number} iterations What the original needed, or `Infinity` to set no bound.
   * @param {number} [ms] How long the original took.
   */
  allow(iterations, ms = 0) {
    probe.hurry();
    count.bound = SPARE_ITERATIONS + ITERATION_FACTOR * iterations;
    count.graceMs = SET_LIMIT_MS || SPARE_MS + TIME_FACTOR * ms;
  },

  /** Starts the count again, with little patience for a loop that passes the bound. */
  hurry() {
    count.fuel = count.granted = STRIDE;
    count.graceMs = HURRIED_MS;
    count.watching = false;
    overrun = undefined;
    progress = [];
    cycles = [];
    probe.endless = false;
  },

  /** Gives the test that is about to run the whole time limit. */
  renewGrace() {
    overrun &&= { wall: now(), cpu: cpuMs() };
  },

  /** The iterations since `allow`. */
  spent: () => count.granted - count.fuel,
};

/**
 * Declares `__mutgrade` lexically, so that no test can list, delete or replace it as a global.
 * @param {vm.Context} [context] By default, the main one.
 */
function install(context) {
  const script = new vm.Script('let __mutgrade; (probe) => { __mutgrade = probe; }');
  const declare = context ? script.runInContext(context) : script.runInThisContext();
  declare(probe);
  /** @type {(site: number, isByProject: boolean) => void} */
  const onSite = (site, isByProject) => {
    probe.hit(site);
    if (isByProject) probe.examined.add(site);
  };
  hideInserts(Object.getPrototypeOf(declare), onSite, (mutant) => probe.inText.add(mutant));
}

exports.install = install;
exports.probe = probe;
