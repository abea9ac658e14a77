import { test } from 'vitest';
import { manifest, OWN_PACKAGES } from '../../runners/rig.ts';
import { checkStartupFailure } from '../../runners/startup.ts';
import type { Files } from '../../support/machine.ts';

const MISSING = "require('nowhere');";
const MALFORMED = 'module.exports = { a: ;';
// More than a message holds, before the error and after it.
const NOISY = `console.log('building\\n'.repeat(900)); Error.stackTraceLimit = 200;
  const dive = (depth) => depth ? dive(depth - 1) : JSON.nowhere(); dive(150);`;

test.each<[string, Files, RegExp]>([
  ['vitest', { 'vitest.config.mjs': "import 'nowhere';" }, /Cannot find package 'nowhere'/],
  ['vitest', { 'vitest.config.cjs': MALFORMED }, /Unexpected ";"/],
  ['vitest', { 'vitest.config.cjs': NOISY }, /^TypeError: JSON.nowhere is not a function/],
  [
    'vitest',
    {
      'vitest.config.mjs': "export default { test: { globalSetup: 'a.test.js' } };",
      'a.test.js': "throw new Error('no database');",
    },
    /no database/,
  ],
  ['jest', { 'jest.config.js': MISSING }, /Cannot find module 'nowhere'/],
  ['jest', { 'jest.config.json': '{ "preset": "nowhere" }' }, /Preset nowhere not found/],
  ['mocha', { '.mocharc.js': MALFORMED }, /SyntaxError: Unexpected token/],
  ['mocha --require nowhere', {}, /Cannot find \w+ 'nowhere'/],
  ['ava', { 'ava.config.cjs': MISSING }, /Cannot find module 'nowhere'/],
  ['ava', { 'ava.config.cjs': 'module.exports = { files: 1 };' }, /configuration must be an array/],
  ['playwright test', { 'playwright.config.js': MALFORMED }, /^SyntaxError: .*Unexpected token/],
  [
    'playwright test',
    {
      'playwright.config.js':
        "module.exports = { webServer: { command: 'echo no database >&2; exit 1', wait: { stdout: /ready/ } } };",
    },
    /webServer was not able to start.*\n.*no database/,
  ],
  ['node --test --nowhere', {}, /bad option: --nowhere/],
])('`%s` with %j: its own error comes first', (script, files, error) =>
  checkStartupFailure({ 'package.json': manifest(script), 'test/a.test.js': '', ...files }, error, {
    env: { ...OWN_PACKAGES.env, FORCE_COLOR: '1' },
  }),
);
