/**
 * The number from `min` to `max` that is nearest to `value`.
 *
 * @param {number} value
 * @param {number} min
 * @param {number} max
 * @returns {number}
 */
export function limit(value, min, max) {
  if (min > max) throw new RangeError('min is above max');
  if (value < min) return min;
  if (value > max) return max;
  return value;
}
