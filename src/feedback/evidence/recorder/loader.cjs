/* eslint-disable no-unused-vars */
/**
 * Appended to each instrumented file. It needs no `import` and no `require`, so it suits every
 * module system, and it makes one recorder for each global object.
 *
 * @returns {unknown}
 */
function __mutgrade() {
  var home = /** @type {any} */ (globalThis);
  var key = home.Symbol.for('mutgrade recorder');
  if (!home[key]) {
    var folder = 'RECORDER_FOLDER';
    var fs = home.process.getBuiltinModule('fs');
    var made = { exports: null };
    new home.Function('module', '__dirname', fs.readFileSync(folder + '/recorder.cjs', 'utf8'))(made, folder);
    home.Object.defineProperty(home, key, { value: made.exports, configurable: true, writable: true });
  }
  return home[key];
}
