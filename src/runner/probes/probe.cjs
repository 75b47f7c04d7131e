// What a source calls once the general engine has instrumented it on disk.
'use strict';

// A runner may put its own `require` here, with the tests' mocks behind it.
const { closeSync, fstatSync, openSync, readFileSync, writeSync } = process.getBuiltinModule('fs');

const HITS = `${__dirname}/../hits`;
const USE_SITE = 1;
const setting = readFileSync(`${__dirname}/../switch`, 'utf8');
const kill = process.kill.bind(process);

/** A test has replaced a function of `fs`. The run must fail, or sites would seem unreached. */
const giveUp = () => kill(process.pid, 'SIGKILL');
if (!/^(original|survey|\d+)$/.test(setting)) giveUp();

/**
 * A process or a thread may be ended at any time, so nothing is held back.
 * @param {number} site
 */
function log(site) {
  try {
    const file = openSync(HITS, 'a');
    const { size } = fstatSync(file);
    writeSync(file, `${site}\n`);
    if (!(fstatSync(file).size > size)) giveUp();
    closeSync(file);
  } catch {
    giveUp();
  }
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
