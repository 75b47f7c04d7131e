// It leaves one real gap for mutgrade to find: a range of one number.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { limit } from '../src/limit.js';

test('keeps a value inside the range', () => {
  assert.equal(limit(4, 1, 9), 4);
});

test('moves a value outside the range to its nearer end', () => {
  assert.equal(limit(-3, 1, 9), 1);
  assert.equal(limit(12, 1, 9), 9);
});

test('keeps the ends of the range', () => {
  assert.equal(limit(1, 1, 9), 1);
  assert.equal(limit(9, 1, 9), 9);
});

test('refuses an inverted range', () => {
  assert.throws(() => limit(4, 9, 1), RangeError);
});
