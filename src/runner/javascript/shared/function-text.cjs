// Takes the inserts out of a function's text, which code may parse or compile somewhere else.
'use strict';

const COUNTER = / ?if \(__mutgrade\.(?:loop|enter|due)\([^;]*\)\s*;\s*else ?/g;
const PROBE = /__mutgrade\.hit\((\d+)\)/g;
const SWITCH = /__mutgrade\.on ?=== ?(\d+)/g;
/** A counter that a compiler has reshaped. */
const OTHER_CALL = /__mutgrade\.\w+(?=\()/g;

/** Whether the code that asks for a function's text is not that of a package or of Node. */
function isReadByProject() {
  const frames = String(new Error().stack).split('\n').slice(1);
  const caller = frames.find((it) => /:\d+:\d+\)?$/.test(it) && !it.includes(__filename));
  return caller !== undefined && !/node_modules|[( ]node:/.test(caller);
}

/**
 * @param {Function} prototype The `Function.prototype` of a context.
 * @param {(site: number, isByProject: boolean) => void} onSite Gets each probe in a text, since its
 *   code may run unseen.
 * @param {(mutant: number) => void} onSwitch Gets each mutant that the text leaves out.
 */
function hideInserts(prototype, onSite, onSwitch) {
  /**
   * @param {(number: number) => void} notice
   * @param {string} standIn
   * @returns {(insert: string, digits: string) => string}
   */
  const replacer = (notice, standIn) => (_, digits) => {
    notice(Number(digits));
    return standIn;
  };
  prototype.toString = new Proxy(prototype.toString, {
    apply(toString, self) {
      const text = /** @type {string} */ (Reflect.apply(toString, self, []));
      if (!text.includes('__mutgrade.')) return text;
      const isByProject = isReadByProject();
      return text
        .replace(COUNTER, '')
        .replace(
          PROBE,
          replacer((site) => onSite(site, isByProject), 'void 0'),
        )
        .replace(SWITCH, replacer(onSwitch, 'false'))
        .replace(OTHER_CALL, '(() => {})');
    },
  });
}

exports.hideInserts = hideInserts;
