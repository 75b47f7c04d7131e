// Jest loads its `testRunner` by path, and calls it once an environment is set up.
'use strict';

/**
 * @typedef {{globalConfig: any, config: any, environment: any, runtime: any, path: string}} Call
 */

/** @param {any[]} args */
function framework(...[globalConfig, config, environment, runtime, path]) {
  return framework.onCall({ globalConfig, config, environment, runtime, path });
}

/** @type {(call: Call) => Promise<unknown>} Set by the realm that is being opened. */
framework.onCall = () => Promise.resolve();

module.exports = framework;
