import assert from 'node:assert/strict';
import { test } from 'node:test';
import { total } from '../src/invoice.js';

test('an invoice totals its lines', () => {
  assert.equal(total([{ cents: 1000 }, { cents: 250 }]), '12.50 EUR');
});
