// Green, and nearly blind.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { limit } from '../src/limit.js';

test('gives a number', () => {
  assert.equal(typeof limit(4, 1, 9), 'number');
});
