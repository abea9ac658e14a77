import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { defaultConfig, parseConfig } from '../../src/recipes/index.ts';
import { detectProject } from '../../src/runners/project.ts';
import { cronLines } from '../../src/triggers/ticks.ts';
import { writeFiles } from '../support/machine.ts';
import { CONFIG, NODE_PROJECT, useProject, VENDORED, WORKFLOW } from './rig.ts';

const statuses = ({ files }) => files.map(({ status }) => status);
const asWindowsSavesIt = (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`;

describe('the config', () => {
  test.each([
    ['vitest', { 'package.json': '{ "devDependencies": { "vitest": "4" } }', 'pnpm-lock.yaml': '' }],
    ['pytest', { 'my api/pytest.ini': '', 'my api/requirements.txt': 'flask\n' }],
    ['junit', { 'pom.xml': '<project/>' }],
    ['node', NODE_PROJECT],
  ])('for %s says what was detected, and adds only the sandbox to the defaults', async (runner, files) => {
    const { init, read, dir } = useProject(files);
    await init();
    const config = parseConfig({ path: CONFIG, text: read(CONFIG) });
    const defaults = defaultConfig();
    expect(config.suites).toMatchObject([{ runner }]);
    expect({ ...config, setup: undefined, suites: [] }).toEqual({ ...defaults, sandbox: 'required' });
    const detected = await detectProject(dir, defaults);
    expect(config.setup ?? []).toEqual(detected.setup);
    expect(await detectProject(dir, config)).toEqual(detected);
  });

  test.each([
    [{ 'README.md': '' }, 'Found no test suite'],
    [{ 'go.mod': 'module a', 'Cargo.toml': '' }, 'Found signs of go and cargo'],
  ])('is written for a project that cannot be made out, with that as the first step', async (files, cause) => {
    const { init, read } = useProject(files);
    expect((await init()).steps[0]).toContain(cause);
    expect(parseConfig({ path: CONFIG, text: read(CONFIG) }).suites).toEqual([]);
  });

  test('with several suites has each named by its folder', async () => {
    const files = { 'go.mod': 'module a', 'api/go.mod': 'module b', [CONFIG]: 'tests: [{ dir: . }, { dir: api }]' };
    expect((await useProject(files).init()).notes.slice(0, 2)).toEqual([
      'The tests run with go: `go test ./...`.',
      'The tests in api run with go: `go test ./...`.',
    ]);
  });

  test('is kept, under either name and even with --force, and the workflow follows it', async () => {
    const text = asWindowsSavesIt('loops:\n  fix-tests:\n    on: { every: 90m }\n');
    const { init, read, dir, machine, workflow } = useProject({ ...NODE_PROJECT, '.github/leash.yaml': text });
    machine.git(dir, 'remote', 'add', 'origin', 'git@github.com:Acme/Demo.git');
    const { files, notes } = await init({ force: true, cwd: join(dir, '.github') });
    expect(files[0]).toEqual({ path: '.github/leash.yaml', status: 'unchanged' });
    expect(read('.github/leash.yaml')).toBe(text);
    expect(existsSync(join(dir, CONFIG))).toBe(false);
    expect(workflow().on.schedule).toEqual(cronLines(parseConfig({ path: CONFIG, text }), 'acme/demo'));
    expect(notes).toContain('fix-tests runs every 2h, not 1h30m: cron has no such step.');
  });
});

describe('where the Action comes from', () => {
  test.each([
    ['github:acme/leash'],
    ['acme/leash'],
    ['git@github.com:acme/leash.git'],
    [{ type: 'git', url: 'git+https://github.com/acme/leash.git' }],
  ])("the repository %j in Leash's package.json", async (repository) => {
    const { init, packageRoot, read } = useProject();
    writeFiles(packageRoot, { 'package.json': JSON.stringify({ version: '1.4.0', repository }) });
    expect((await init()).files.map(({ path }) => path)).toEqual([CONFIG, WORKFLOW]);
    expect(read(WORKFLOW)).toContain('uses: acme/leash@v1 ');
    expect(read(CONFIG).split('\n')[0]).toBe(
      '# yaml-language-server: $schema=https://raw.githubusercontent.com/acme/leash/v1/leash.schema.json',
    );
  });

  test.each([undefined, 'https://gitlab.com/acme/leash'])('with %s there, a copy that git adds', async (repository) => {
    const { init, packageRoot, machine, dir, read } = useProject({ ...NODE_PROJECT, '.gitignore': 'dist\n' });
    writeFiles(packageRoot, { 'package.json': JSON.stringify({ version: '1.4.0', repository }) });
    expect((await init()).notes.join('\n')).toContain(`the Action was copied to ${VENDORED}`);
    machine.commit(dir, {});
    expect(machine.git(dir, 'show', `HEAD:${VENDORED}/dist/action.js`)).toBe('// action');
    expect(read(join('.github', /\$schema=(.*)/.exec(read(CONFIG))[1]))).toBe('{}\n');
  });

  test('a newer Leash replaces an untouched copy whole, and an edited one only with --force', async () => {
    const { init, packageRoot, read, write, dir } = useProject();
    writeFiles(packageRoot, { 'dist/chunk-1.js': '1' });
    await init();
    writeFiles(packageRoot, { 'dist/chunk-1.js': null, 'dist/chunk-2.js': '2' });
    expect(statuses(await init())).toEqual(['unchanged', 'unchanged', 'updated']);
    expect(['1', '2'].map((name) => existsSync(join(dir, VENDORED, `dist/chunk-${name}.js`)))).toEqual([false, true]);

    write({ [`${VENDORED}/dist/action.js`]: 'mine' });
    expect(statuses(await init())[2]).toBe('refused');
    expect(read(`${VENDORED}/dist/action.js`)).toBe('mine');
    await init({ force: true });
    expect(read(`${VENDORED}/dist/action.js`)).toBe('// action\n');
  });
});

describe('running it again', () => {
  test('keeps the earlier choices, and changes nothing until the config changes', async () => {
    const { init, read, write, workflow } = useProject();
    await init({ app: true, appToken: true, action: 'acme/leash@v2' });
    write({ [WORKFLOW]: asWindowsSavesIt(read(WORKFLOW)) });
    expect(statuses(await init())).toEqual(['unchanged', 'unchanged']);

    write({ [CONFIG]: "loops: { upgrade: { on: { cron: '7 7 * * *' } } }" });
    expect(statuses(await init())).toEqual(['unchanged', 'updated']);
    expect(Object.keys(workflow().on)).toEqual(['schedule', 'repository_dispatch', 'workflow_dispatch']);
    expect(read(WORKFLOW)).toContain('`leash init --app --app-token --action acme/leash@v2`');
    await init({ app: false });
    expect(workflow().on).toHaveProperty('issue_comment');
  });

  test.each([
    ['an edit', (text) => text.replace('ubuntu-latest', 'self-hosted')],
    ['a comment on top', (text) => `# Ours.\n${text}`],
    ['a hand-written workflow', () => 'on: push\n'],
  ])('leaves %s alone and says so, until --force', async (_, edit) => {
    const { init, read, write } = useProject();
    await init({ action: 'acme/leash@v1' });
    const written = read(WORKFLOW);
    write({ [WORKFLOW]: edit(written) });
    const result = await init({ vendor: true });
    expect(statuses(result)).toEqual(['unchanged', 'refused']);
    expect(result.notes.at(-1)).toContain('`leash init --force` replaces it');
    expect(read(WORKFLOW)).toBe(edit(written));
    await init({ action: 'acme/leash@v1', force: true });
    expect(read(WORKFLOW)).toBe(written);
  });
});

test.each([
  [{}, { action: 'acme/leash' }, 'must be OWNER/REPO@REF'],
  [{}, { action: 'acme/leash@v1\n  evil: true' }, 'must be OWNER/REPO@REF'],
  [{}, { action: 'acme/leash@v1', vendor: true }, 'not both'],
  [{}, { packageRoot: '/no/such/folder', vendor: true }, 'There is no action.yml'],
  [{ '.github/leash.yaml': 'limts: {}' }, {}, 'Did you mean "limits"?'],
  [{ '.github/workflows/leash.yaml': 'on: push' }, {}, 'Give .github/workflows/leash.yaml that name'],
  [{ '.github': 'a file' }, {}, 'Could not read .github/'],
])('refuses %j %j and writes nothing', async (files, options, cause) => {
  const { init, machine, dir } = useProject({ ...NODE_PROJECT, ...files });
  await expect(init(options)).rejects.toThrow(cause);
  expect(machine.git(dir, 'status', '--porcelain')).toBe('');
});

test('asks for a key only if a loop uses the model', async () => {
  const { init, write } = useProject();
  const [first, second] = (await init()).steps;
  expect([first, second]).toEqual([
    expect.stringContaining('`leash backtest`'),
    expect.stringContaining('ANTHROPIC_API_KEY'),
  ]);
  write({ [CONFIG]: 'loops: { triage: { on: { pull-request: true } } }' });
  expect((await init()).steps.join('\n')).not.toMatch(/ANTHROPIC_API_KEY|create and approve/);
});
