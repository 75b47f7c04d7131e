// Appended to a test file whose assertions are weakened. Each first tries its strong form, and
// leaves its mark where only the weak form holds.

/**
 * @param {number} mark
 * @param {'equal' | 'resolves' | 'throws'} claim
 * @param {(...values: any[]) => any} strong
 * @param {any[]} values
 */
// eslint-disable-next-line no-unused-vars
function __mutgradeWeakened(mark, claim, strong, ...values) {
  /** @param {unknown} value */
  const kind = (value) => (value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value);
  /** @param {unknown} error @param {unknown} actual */
  const forgive = (error, actual) => {
    const expected = values[1];
    const isMatcher = typeof Object(expected).asymmetricMatch === 'function';
    const isAlike = isMatcher ? actual != null : kind(actual) === kind(expected);
    if (claim !== 'throws' && !isAlike) throw error;
    const files = globalThis.process.getBuiltinModule('node:fs');
    files.appendFileSync("MUTGRADE_MARKS", `${mark}\n`);
  };
  /** @param {unknown} error */
  const forgiveLater = (error) => {
    const actual = claim === 'resolves' ? values[0] : undefined;
    return Promise.resolve(actual).then((value) => forgive(error, value));
  };
  let result;
  try {
    result = strong(...values);
  } catch (error) {
    return forgive(error, values[0]);
  }
  const isLater = claim !== 'equal' && result != null && 'then' in Object(result);
  return isLater ? result.then(undefined, forgiveLater) : result;
}
