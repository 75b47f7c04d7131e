// What a source calls once the general engine has instrumented it on disk.
'use strict';

// A runner may put its own `require` here, with the tests' mocks behind it.
const { closeSync, openSync, readFileSync, writeSync } = process.getBuiltinModule('fs');

const HITS = `${__dirname}/../hits`;
const USE_SITE = 1;
const setting = readFileSync(`${__dirname}/../switch`, 'utf8');

/**
 * A process or a thread may be ended at any time, so nothing is held back.
 * @param {number} site
 */
function log(site) {
  const file = openSync(HITS, 'a');
  writeSync(file, `${site}\n`);
  closeSync(file);
}

/**
 * The probe for one loaded copy of a source.
 * @param {number} offset The number of that source's first site.
 */
exports.probe = (offset) => {
  /** @type {Record<number, boolean>} */
  const seen = {};
  const isSurvey = setting === 'survey';
  let isIdle = false;
  return {
    /** The mutant that is switched on. Any other setting gives NaN, which equals none. */
    on: +setting,

    /** @param {number} site */
    hit(site) {
      if (isIdle) {
        log(offset + USE_SITE);
        isIdle = false;
      }
      if (isSurvey && seen[site] !== true) {
        log(offset + site);
        seen[site] = true;
      }
    },

    loaded() {
      isIdle = isSurvey;
    },
  };
};
