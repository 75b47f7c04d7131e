// Remembers stack traces once they are mapped to the sources, since every run throws the same ones.
'use strict';

const MAX_STACKS = 2000;

/** @type {Map<string, string>} */
const mapped = new Map();

/** To be called when a source's text has changed. */
function forgetStacks() {
  mapped.clear();
}

/** @param {ErrorConstructor} Error That of an environment. Jest 29 gives each its own mapper. */
function rememberStacks(Error) {
  const format = Error.prepareStackTrace;
  if (!format) return;
  Error.prepareStackTrace = (error, frames) => {
    const heading = format(error, []);
    let key = '';
    for (const frame of frames) key += `${frame.getFileName()}:${frame.getPosition()} `;
    if (mapped.size > MAX_STACKS) forgetStacks();
    if (!mapped.has(key)) mapped.set(key, format(error, frames).slice(heading.length));
    return heading + mapped.get(key);
  };
}

exports.forgetStacks = forgetStacks;
exports.rememberStacks = rememberStacks;
