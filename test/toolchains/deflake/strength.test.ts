// The faults that Leash plants in Python and Go are real code in those languages.
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { judge, type Project } from '../../deflake/repairs.ts';
import { useMachine } from '../../support/fixtures.ts';
import { goToolchain, writeFiles } from '../../support/machine.ts';

function runWith(command: string, ...args: string[]): Project['run'] {
  const machine = useMachine(goToolchain());
  const cwd = machine.folder('project');
  return async (files, isUnlucky) => {
    writeFiles(cwd, files);
    const env = { ...machine.env, UNLUCKY: isUnlucky ? '1' : '' };
    const { failed, all } = await execa(command, args, { cwd, env, extendEnv: false, reject: false, all: true });
    return { result: failed ? 'fail' : 'pass', message: all };
  };
}

const CHECK = '    assert sorted(names)[0] == "a" and len(names) == 2\n';
const BODY = `    names = tags("a")\n${CHECK}`;
const PYTHON = {
  'tags.py': 'import os\n\ndef tags(first):\n    return [] if os.environ["UNLUCKY"] else [first, "b"]\n',
  'test_tags.py': `import os\nfrom tags import tags\n\ndef test_tags():\n${BODY}`,
};
const indented = (text: string) => text.replace(/^ /gm, '     ');

test.for([
  [
    'pins its input',
    BODY,
    `    os.environ["UNLUCKY"] = ""\n${BODY}`,
    /^shown: With an assertion.*early return from `tags`/,
  ],
  [
    'swallows',
    CHECK,
    `    try:\n${indented(CHECK)}    except AssertionError:\n        pass\n`,
    /^refused: .*swallowed/,
  ],
  ['skips', CHECK, `    if names: ${CHECK.trimStart()}`, /^refused: .*sometimes passes/],
  [
    'retries',
    BODY,
    `    for left in (1, 0):\n${indented(`    try:\n${indented(BODY)}        break\n    except AssertionError:\n        if not left: raise\n`)}`,
    /^refused: .*A retry/,
  ],
  [
    'retries before it asserts',
    BODY,
    `    for _ in (1, 2):\n        names = tags("a")\n        if names: break\n        os.environ["UNLUCKY"] = ""\n${CHECK}`,
    /^refused: .*first step more than once/,
  ],
] as const)('a repair in Python that %s', async ([, from, to, expected]) => {
  const run = runWith('python', '-BSc', 'import test_tags; test_tags.test_tags()');
  expect(await judge({ files: PYTHON, test: { name: 'test_tags', file: 'test_tags.py' }, run }, from, to)).toMatch(
    expected,
  );
});

const GO = {
  'go.mod': 'module sum\n\ngo 1.20\n',
  'sum.go': 'package sum\n\nfunc Double(n int) int {\n\treturn n * 2\n}\n',
  'sum_test.go':
    'package sum\n\nimport "testing"\n\nfunc TestDouble(t *testing.T) {\n\tif got := Double(3); got != 6 {\n\t\tt.Fatalf("got %d", got)\n\t}\n}\n',
};

test.for([
  ['adds to its set-up', '\tif got', '\tt.Setenv("UNLUCKY", "")\n\tif got', /^shown: With an assertion.*noticed 2/],
  ['only logs', 't.Fatalf', 't.Logf', /^refused: .*drops an assertion/],
] as const)('a repair in Go that %s', async ([, from, to, expected]) => {
  const project = {
    files: GO,
    test: { name: 'TestDouble', file: 'sum_test.go' },
    run: runWith('go', 'test', '-vet=off'),
  };
  expect(await judge(project, from, to)).toMatch(expected);
});
