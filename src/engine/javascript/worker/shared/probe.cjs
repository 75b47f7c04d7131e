// What instrumented code calls: it records the sites reached and counts loop iterations.
'use strict';

const vm = require('node:vm');

const cpuUsage = process.cpuUsage.bind(process);
const now = performance.now.bind(performance);

// No count proves a loop endless. One is called so when it has gone far past the original's count
// and has then also outlasted a time in which any merely long loop of a passing test would end.
const SPARE_ITERATIONS = 10_000;
const ITERATION_FACTOR = 10;
const SPARE_MS = 1000;
const TIME_FACTOR = 3;
/** Iterations between two looks at the bound. */
const STRIDE = 4096;

/** @type {boolean[]} */
const seen = [];
/** @type {number[]} */
let hits = [];

const count = { fuel: STRIDE, granted: STRIDE, bound: Infinity, graceMs: 0 };
/** @type {{wall: number, cpu: number} | undefined} When the bound was passed. */
let overrun;

function cpuMs() {
  const { user, system } = cpuUsage();
  return (user + system) / 1000;
}

function graceIsOver() {
  overrun ??= { wall: now(), cpu: cpuMs() };
  // Processor time is dearer to read, but a busy machine does not stretch it.
  return now() - overrun.wall > count.graceMs && cpuMs() - overrun.cpu > count.graceMs;
}

function refuel() {
  if (!probe.endless && count.granted > count.bound && graceIsOver()) {
    probe.endless = true;
    probe.onEndless?.();
  }
  if (probe.endless) throw new Error('mutgrade stopped an endless loop');
  count.fuel += STRIDE;
  count.granted += STRIDE;
}

const probe = {
  /** The mutant that is switched on, or -1. */
  on: -1,
  /** Code can catch what an endless loop throws, so this outranks any pass or failure. */
  endless: false,
  /** @type {(() => void) | undefined} */
  onEndless: undefined,

  /** @param {number} site */
  hit(site) {
    if (seen[site] === true) return;
    seen[site] = true;
    hits[hits.length] = site;
  },

  loop() {
    if (--count.fuel < 0) refuel();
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
    count.fuel = count.granted = STRIDE;
    count.bound = SPARE_ITERATIONS + ITERATION_FACTOR * iterations;
    count.graceMs = SPARE_MS + TIME_FACTOR * ms;
    overrun = undefined;
    probe.endless = false;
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
  (context ? script.runInContext(context) : script.runInThisContext())(probe);
}

module.exports = { install, probe };
