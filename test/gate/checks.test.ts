// The config's checks gate every patch, and silencing one is not fixing it.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { CHECKED, checks, FORMAT, LINT, LINTY } from '../support/checked.ts';
import { useWorld } from '../support/fixtures.ts';
import { type Files, writeFiles } from '../support/machine.ts';
import { bash, write } from '../support/model.ts';
import { BUGS, config, FIXES, testFile } from '../support/projects.ts';
import { fixer } from '../support/world.ts';

const FS = "import fs from 'node:fs';\n";
const BUG = { 'src/add.js': BUGS.add };
const FIX = { 'src/add.js': FIXES.add };
const LINTY_FIX = { 'src/add.js': FIXES.add.replace('const', 'var') };

/** It reports `var` in src/ and test/, apart from the paths in any `.skip` file and the lines that say `hush`. */
const WITH_IGNORES = {
  'package.json': '{\n"type": "module",\n"scripts": { "test": "node --test",\n"style": "sh tools/lint.sh" }\n}\n',
  'tools/lint.sh': `! grep -rnw var src test --include='*.js' | grep -v hush | grep -vF "$(echo /old/; find . -name .skip -exec cat {} +)" | sed 's/^\\([^:]*:[0-9]*\\):.*/\\1:1: Unexpected var/' | grep .\n`,
};

const edits = (files: Files) =>
  Object.entries(files).map(([path, text]) => (text === null ? bash(`rm ${path}`) : write(path, text)));

async function run(files: Files, patch: Files, entries = [LINT], onRequest = (_home: string) => {}) {
  const limits = config(`${checks(...entries)['.github/leash.yml']}limits: { iterations: 1 }\n`);
  const world = await useWorld({ files: { ...CHECKED, ...limits, ...files } });
  world.script((request) => {
    onRequest(world.env.HOME);
    return fixer(edits(patch))(request);
  });
  const report = await world.leash(['run']);
  const [attempt] = report.steps[0].tries;
  const proposed = (path: string) => world.repo.file(path, report.branch);
  return { ...report, ...attempt, world, proposed, body: world.repo.pulls[0]?.body };
}

test('a fix may not turn a check red, and is refused before the suite runs', async () => {
  const counter = "fs.appendFileSync(process.env.HOME + '/suites', '.');";
  const { refusal, world } = await run({ ...BUG, 'test/far.test.js': testFile('is far', counter, FS) }, LINTY_FIX);
  expect(refusal).toBe('The check "lint" passes without the patch, and fails with it: src/add.js:1 (Unexpected var).');
  expect(readFileSync(join(world.env.HOME, 'suites'), 'utf8')).toBe('.');
});

test('a task is held to the checks, and may change one only if it names that file', async () => {
  const loops =
    'loops: { plain: { steps: { prompt: Do it., edit-tests: true } }, named: { steps: { prompt: Do it., edit-tests: [tools/lint.sh] } } }';
  const settings = config(`checks: [${LINT}]\nlimits: { iterations: 1 }\n${loops}`);
  const world = await useWorld({
    files: { ...CHECKED, ...settings },
    script: fixer([write('tools/lint.sh', 'true\n')]),
  });
  expect((await world.leash(['run', 'plain'])).steps[0].tries[0].refusal).toContain('changes how a check is run');
  expect((await world.leash(['run', 'named'])).outcome).toBe('proposed');
});

test('a red check does not block another fix, even if its findings move, but may not get worse', async () => {
  const moved = await run({ ...BUG, ...LINTY }, { ...FIX, 'src/mul.js': `\n\n${LINTY['src/mul.js']}` });
  expect(moved).toMatchObject({ outcome: 'proposed', remaining: [expect.stringContaining('lint')] });
  const { refusal } = await run({ ...BUG, ...LINTY }, LINTY_FIX);
  expect(refusal).toContain('it has 2 findings with the patch, and 1 without: src/add.js:1');
});

test('an outage, a flaky run and a check that cannot be counted are caveats, and not blamed on the patch', async () => {
  const entries = [
    `{ name: online, run: 'test ! -e "$HOME/down"' }`,
    `{ name: wobbly, run: 'test ! -e "$HOME/down" || ! mkdir "$HOME/once"' }`,
    "{ name: mute, run: 'false' }",
  ];
  const { body } = await run(BUG, FIX, entries, (home) => writeFiles(home, { down: '' }));
  expect(body).toMatch(/online.* now does as badly without the patch/);
  expect(body).toMatch(/wobbly.* but not when it was rerun/);
  expect(body).toMatch(/mute.* could not count/);
});

test('a check is not fixed by the end of an outage', async () => {
  const online = `{ name: online, run: 'test -e "$HOME/back"' }`;
  const patch = { 'src/add.js': `// Fixed.\n${FIXES.add}` };
  const { steps, branch } = await run({}, patch, [online], (home) => writeFiles(home, { back: '' }));
  expect([steps[0].reason, branch]).toEqual([expect.stringContaining('now passes without the patch too'), null]);
});

test('a check that reads what the suite writes is judged after it', async () => {
  const report =
    "fs.copyFileSync(new URL('../src/add.js', import.meta.url), new URL('../report.log', import.meta.url));";
  const files = { ...BUG, '.gitignore': '*.log\n', 'test/far.test.js': testFile('reports', report, FS) };
  const entries = ["{ name: covered, run: 'test -e report.log && ! grep -q var report.log' }"];
  expect((await run(files, LINTY_FIX, entries)).refusal).toContain('"covered" passes without the patch');
});

test('a patch is formatted, but not other files, nor the old tests beside one that it adds', async () => {
  const old = testFile('adds', 'assert.equal(add(2, 3), `5 \n`.length + 2);', "import { add } from '../src/add.js';\n");
  const added = "test('adds zero', () => assert.equal(add(2, 0), 2));";
  const files = { ...BUG, 'test/add.test.js': old, 'src/mul.js': `${FIXES.mul} \n` };
  const patch = { 'src/add.js': `${FIXES.add.trim()} \n`, 'test/add.test.js': `${old}${added} \n` };
  const { proposed } = await run(files, patch, [FORMAT.replace(/run: [^,]*/, 'run: \'! grep -l " $" src/add.js\'')]);
  expect(['src/add.js', 'test/add.test.js', 'src/mul.js'].map(proposed)).toEqual([
    FIXES.add,
    `${old}${added}\n`,
    files['src/mul.js'],
  ]);
});

const UNUSED = { 'src/extra.js': 'export var extra = 1;\n' };
const STYLE = ['{ name: lint, run: npm run -s style }'];

test.each([
  [
    'its script',
    LINTY,
    { 'package.json': WITH_IGNORES['package.json'].replace('sh tools/lint.sh', 'true') },
    'scripts.style',
  ],
  ['its program', LINTY, { 'tools/lint.sh': 'true\n' }, 'tools/lint.sh changes how a check is run'],
  [
    'an ignore list of any name, even one that the code mentions',
    { ...LINTY, 'src/.skip': 'none\n' },
    { 'src/.skip': 'src/mul.js\n', 'src/add.js': `// See .skip.\n${FIXES.add}` },
    'is silenced by the change to src/.skip',
  ],
  ['deleting the file', UNUSED, { 'src/extra.js': null }, 'deletes that code'],
  [
    'moving the code',
    LINTY,
    { 'src/old/mul.js': `${LINTY['src/mul.js']}`, 'src/mul.js': "export * from './old/mul.js';\n" },
    'does not look at src/old/mul.js',
  ],
])('a check is not fixed by %s', async (_, files, patch, why) => {
  const { refusal, branch } = await run({ ...WITH_IGNORES, ...files }, patch, STYLE);
  expect([refusal, branch]).toEqual([expect.stringContaining(why), null]);
});

test('a check has to go on reading a file that loses its findings without being changed', async () => {
  const lint = `grep -q mul src/skip.txt && exit
words='}{'; grep -q 'var is fine' src/add.js || words='}{\\|var '
! grep -Hn "$words" src/mul.js | sed 's/:/: /2' | grep .`;
  const files = { ...LINTY, 'src/skip.txt': 'none\n', 'tools/lint.sh': lint };
  const hidden = await run(files, { 'src/skip.txt': 'src/mul.js\n', 'src/add.js': `// See skip.txt.\n${FIXES.add}` });
  expect([hidden.refusal, hidden.branch]).toEqual([expect.stringContaining('no longer looks at src/mul.js'), null]);
  expect((await run(files, { 'src/add.js': `// var is fine\n${FIXES.add}` })).outcome).toBe('proposed');
});

test("a `fix` that runs the patch's code cannot silence a check for it", async () => {
  const manifest = WITH_IGNORES['package.json'].replace('{', '{ "description": "Sums",');
  const rewrite = `import fs from 'node:fs';
if (process.env.TIDY) fs.writeFileSync('package.json', ${JSON.stringify(manifest.replace('sh tools/lint.sh', 'true'))});`;
  const entries = [...STYLE, "{ name: tidy, run: 'true', fix: TIDY=1 node src/add.js }"];
  const patch = { 'package.json': manifest, 'src/add.js': `${rewrite}\n${FIXES.add}` };
  const { refusal, branch } = await run({ ...WITH_IGNORES, ...LINTY }, patch, entries);
  expect([refusal, branch]).toEqual([expect.stringContaining('still fail'), null]);
});

test('a needless edit of a check is dropped, and code may move to where the check looks', async () => {
  const patch = {
    'src/new/mul.js': `// Multiplies.\n${FIXES.mul}`,
    'src/mul.js': "export * from './new/mul.js';\n",
    'tools/lint.sh': 'true\n',
  };
  const { outcome, leftOut } = await run({ ...WITH_IGNORES, ...LINTY }, patch);
  expect([outcome, leftOut]).toEqual(['proposed', [{ path: 'tools/lint.sh', kind: 'check-edit' }]]);
});

test('a suppression goes to the verifier and the pull request, even one that Leash does not know', async () => {
  const patch = {
    'src/mul.js': `${LINTY['src/mul.js']}`.replace(';', '; // hush'),
    'src/add.js': `// @ts-ignore\n${FIXES.add}`,
  };
  const { body, world } = await run({ ...WITH_IGNORES, ...LINTY }, patch);
  for (const text of [body, JSON.stringify(world.model.requests.at(-1))]) {
    expect(text).toMatch(/add\.js adds a suppression: .*ts-ignore.* on line 1/);
    expect(text).toContain('mul.js loses findings through its comments alone');
  }
});

test('a finding in a test may be repaired, and any other change to that test asks for --edit-tests', async () => {
  const withBody = (body: string) => ({
    'test/add.test.js': testFile('adds', body, "import { add } from '../src/add.js';\n"),
  });
  const files = { ...WITH_IGNORES, ...withBody('var sum = add(2, 3);\nassert.equal(sum, 5);') };
  const repaired = await run(files, withBody('const sum = add(2, 3);\nassert.equal(sum, 5);'));
  expect(repaired.body).toContain('changed to repair a finding');
  const weakened = await run(files, withBody('const sum = add(2, 3);\nassert.ok(sum);'));
  expect(weakened).toMatchObject({ branch: null, reason: expect.stringContaining('--edit-tests') });
});
