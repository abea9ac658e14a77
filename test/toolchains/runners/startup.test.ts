import { expect, test } from 'vitest';
import { type Rig, useProject } from '../../runners/rig.ts';
import { checkStartupFailure } from '../../runners/startup.ts';
import type { Files } from '../../support/machine.ts';
import { go, python, rust } from './toolchains.ts';

const PYTHON_TEST = { 'test_a.py': 'def test_a(): pass' };

test.each<[Files, RegExp, () => Rig]>([
  [{ ...PYTHON_TEST, 'pytest.ini': '[pytest]\naddopts = --nowhere' }, /unrecognized arguments: --nowhere/, python],
  [{ ...PYTHON_TEST, 'pytest.ini': '[pytest]\naddopts = -p nowhere' }, /No module named 'nowhere'/, python],
  [{ ...PYTHON_TEST, 'pytest.ini': '[pytest' }, /pytest.ini:1: unexpected/, python],
  [{ ...PYTHON_TEST, 'conftest.py': 'import nowhere' }, /No module named 'nowhere'/, python],
  [{ 'go.mod': 'module a\nnowhere' }, /unknown directive: nowhere/, go],
  [{ 'Cargo.toml': '[package]\nname = ' }, /^error: /, rust],
])("with %j, the runner's own error comes first", (files, error, tools) => checkStartupFailure(files, error, tools()));

test.each([
  ['1.9.7', false],
  ['1.17.8', false],
  ['1.18', true],
])('Go that calls itself %s runs tests: %s', async (version, runs) => {
  const files = {
    'go.mod': 'module a\n',
    'a_test.go': 'package a\nimport "testing"\nfunc TestA(t *testing.T) {}',
    'bin/go': `#!/bin/sh\n[ "$1" = version ] && exec echo go version go${version} linux/amd64\nexec go "$@"`,
  };
  const { tests } = await useProject(files, { ...go(), suites: [{ command: 'bin/go test ./...' }] });
  const { cases, problems } = await tests.runAll();
  expect([cases.length, problems]).toEqual(runs ? [1, []] : [0, [expect.stringContaining('needs Go 1.18 or later')]]);
});
