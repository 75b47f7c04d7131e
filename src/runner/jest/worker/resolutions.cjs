// Remembers the answers of Jest's resolver, which works them out anew on every `require`.
'use strict';

/** @type {WeakSet<object>} */
const remembering = new WeakSet();

/**
 * Keys are compared one by one, since joining them would cost as much as it saves.
 * @param {Map<unknown, any>} memory
 * @param {unknown[]} keys
 * @param {() => unknown} compute
 */
function memoized(memory, keys, compute) {
  let level = memory;
  for (const key of keys) {
    if (!level.has(key)) level.set(key, new Map());
    level = level.get(key);
  }
  if (!level.has(memoized)) level.set(memoized, compute());
  return level.get(memoized);
}

/** @type {WeakMap<string[], string>} */
const joined = new WeakMap();

/** @param {{conditions?: string[]} | undefined} options */
function conditionsOf(options) {
  const conditions = options?.conditions;
  if (conditions && !joined.has(conditions)) joined.set(conditions, conditions.join());
  return conditions && joined.get(conditions);
}

/** @param {any} resolver */
function rememberResolutions(resolver) {
  if (remembering.has(resolver)) return;
  remembering.add(resolver);
  for (const name of ['getGlobalPaths', 'getMockModule', 'getModulePaths', 'resolveModule']) {
    // Early releases of Jest 29 have no `getGlobalPaths`.
    if (!resolver[name]) continue;
    const original = resolver[name].bind(resolver);
    const memory = new Map();
    /** @type {(from: string, name?: string, options?: any) => unknown} */
    resolver[name] = (from, module, options) =>
      options?.paths
        ? original(from, module, options)
        : memoized(memory, [conditionsOf(options), from, module], () => original(from, module, options));
  }
  const getModuleID = resolver.getModuleID.bind(resolver);
  const memory = new Map();
  /** @type {(mocks: Map<string, boolean>, from: string, name?: string, options?: any) => unknown} */
  resolver.getModuleID = (virtualMocks, from, module, options) => {
    const compute = () => getModuleID(virtualMocks, from, module, options);
    if (virtualMocks.size > 0) return compute();
    return memoized(memory, [conditionsOf(options), from, module], compute);
  };
}

exports.rememberResolutions = rememberResolutions;
