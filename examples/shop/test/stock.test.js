import assert from 'node:assert/strict';
import { appendFileSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';

// Stands in for an unreliable service. It drops every other call rather than a random one, so the demo always shows it.
function stockServiceAnswers() {
  const calls = join(homedir(), '.shop-stock-calls');
  appendFileSync(calls, '.');
  return statSync(calls).size % 2 === 0;
}

test('stock service answers', () => assert.ok(stockServiceAnswers(), 'The stock service timed out.'));
