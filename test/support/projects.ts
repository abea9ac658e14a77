// A small node:test project whose bugs and flakes can be switched on one by one.
import type { Files } from './machine.ts';

export const BUGS = {
  add: 'export const add = (a, b) => a - b;\n',
  mul: 'export const mul = (a, b) => a + b;\n',
};
export const FIXES = {
  add: 'export const add = (a, b) => a + b;\n',
  mul: 'export const mul = (a, b) => a * b;\n',
};

export const testFile = (name: string, body: string, imports = '') =>
  `import assert from 'node:assert/strict';\nimport { test } from 'node:test';\n${imports}\n` +
  `test(${JSON.stringify(name)}, () => {\n  ${body}\n});\n`;

/** The tests "adds" and "multiplies", failing where `broken` says so. */
export function maths(...broken: (keyof typeof BUGS)[]): Files {
  const source = (name: keyof typeof BUGS) => (broken.includes(name) ? BUGS : FIXES)[name];
  return {
    'package.json': '{ "type": "module", "scripts": { "test": "node --test" } }\n',
    'src/add.js': source('add'),
    'src/mul.js': source('mul'),
    'test/add.test.js': testFile('adds', 'assert.equal(add(2, 3), 5);', "import { add } from '../src/add.js';\n"),
    'test/mul.test.js': testFile('multiplies', 'assert.equal(mul(2, 3), 6);', "import { mul } from '../src/mul.js';\n"),
  };
}

/** The test "wobbles" fails every other time, the first included, each time in other words. It counts in HOME. */
export const FLAKE: Files = {
  'test/wobble.test.js': testFile(
    'wobbles',
    "const file = process.env.HOME + '/wobbles';\n  appendFileSync(file, '.');\n" +
      "  assert.ok(statSync(file).size % 2 === 0, 'wobbled at ' + Math.random());",
    "import { appendFileSync, statSync } from 'node:fs';\n",
  ),
};

export const config = (yaml: string): Files => ({ '.github/leash.yml': yaml });
