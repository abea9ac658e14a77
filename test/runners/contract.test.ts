import { test } from 'vitest';
import { checkContract, javascriptSample } from './contract.ts';

test.each([
  javascriptSample('node', 'node --test test/*.test.js', `const { describe, it } = require('node:test');`),
  javascriptSample('vitest', 'vitest --globals --coverage --bail 1 test/'),
  javascriptSample('jest', 'jest --coverage --maxWorkers 2 test/'),
  javascriptSample('mocha', `nyc --check-coverage mocha --bail --reporter dot 'test/*.test.js'`),
])('$runner keeps the contract', checkContract);
