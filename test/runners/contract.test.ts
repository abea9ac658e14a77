import { test } from 'vitest';
import { avaSample, checkContract, javascriptSample } from './contract.ts';
import { OWN_PACKAGES } from './rig.ts';

test.each([
  javascriptSample('node', 'node --test test/*.test.js', `const { describe, it } = require('node:test');`),
  javascriptSample('vitest', 'vitest --globals --coverage --bail 1 test/'),
  javascriptSample('jest', 'jest --coverage --maxWorkers 2 test/'),
  javascriptSample('mocha', `nyc --check-coverage mocha --bail --reporter dot 'test/*.test.js'`),
  avaSample(OWN_PACKAGES),
])('$runner keeps the contract', checkContract);
