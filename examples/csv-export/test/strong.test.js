import assert from 'node:assert/strict';
import { test } from 'node:test';
import { toCsv } from '../src/export.js';

test('AC-1 puts the newest first', () => {
  const csv = toCsv([
    { day: '2024-02-01', text: 'middle' },
    { day: '2024-03-01', text: 'new' },
    { day: '2024-01-01', text: 'old' },
  ]);
  assert.equal(csv, 'day,text\n2024-03-01,new\n2024-02-01,middle\n2024-01-01,old');
});

test('AC-2 escapes a comma', () => {
  assert.equal(toCsv([{ day: '2024-01-01', text: 'milk, eggs' }]), 'day,text\n2024-01-01,"milk, eggs"');
});

test('AC-2 escapes quotes', () => {
  assert.equal(toCsv([{ day: '2024-01-01', text: 'say "hi"' }]), 'day,text\n2024-01-01,"say ""hi"""');
});

test('AC-3 gives only the header when empty', () => {
  assert.equal(toCsv([]), 'day,text');
});
