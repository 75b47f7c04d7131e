// Node's own modules outlive every run, and a failed test may leave its stand-ins on them.
'use strict';

const NAMES = 'child_process crypto fs fs/promises http https net os path util'.split(' ');

/** @param {import('../shared/state.cjs').State} state */
function watchCoreModules(state) {
  for (const name of NAMES) state.watch(require(`node:${name}`));
}

exports.watchCoreModules = watchCoreModules;
