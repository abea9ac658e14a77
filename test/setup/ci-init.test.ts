// `leash init` and `leash doctor` in a project that has CI.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { doctor } from '../../src/setup/doctor.ts';
import { useWorld } from '../support/fixtures.ts';
import { CI, expr, job, workflow } from './ci-rig.ts';
import { CONFIG, NODE_PROJECT, useProject } from './rig.ts';

const BUILT_PROJECT = {
  ...NODE_PROJECT,
  'build.js': "import { writeFileSync } from 'node:fs';\nwriteFileSync('built.js', '');\n",
  'zone.test.js': `import test from 'node:test';\nimport './built.js';
if (process.env.TZ !== 'Asia/Tokyo') throw new Error('wrong zone');\ntest('is in Tokyo', () => {});\n`,
  [CI]: workflow({ test: job(['node build.js', 'npm test'], { env: { TZ: 'Asia/Tokyo' } }) }),
};

async function diagnose({ dir, machine }) {
  const { checks } = await doctor({ cwd: dir, env: machine.env, signal: new AbortController().signal });
  return Object.fromEntries(checks.map((check) => [check.name, check]));
}

test('the config that init takes from CI runs tests that do not even load without it', async () => {
  const project = useProject(BUILT_PROJECT);
  const before = await diagnose(project);
  expect(before.tests).toMatchObject({
    status: 'fail',
    message: expect.stringContaining('could not load zone.test.js'),
  });
  expect(before.ci.status).toBe('warn');
  expect(before.ci.message.split('\n').slice(1)).toEqual([
    '`env.TZ` is "Asia/Tokyo" in CI, and not set in the config.',
    '`setup` lacks `node build.js`.',
  ]);

  const { ci } = await project.init();
  expect(ci.taken).toEqual(['env.TZ: Asia/Tokyo', 'setup: node build.js', 'tests: node']);
  expect(existsSync(join(project.dir, 'built.js'))).toBe(false);
  expect(await diagnose(project)).toMatchObject({
    ci: { status: 'ok' },
    tests: { status: 'ok' },
    workflow: { status: 'ok' },
  });
});

test('init prints what it took and what it left out, also as JSON', async () => {
  const files = { ...NODE_PROJECT, [CI]: workflow({ test: job(['npm publish', 'node build.js', 'npm test']) }) };
  const [printing, reporting] = [await useWorld({ files }), await useWorld({ files })];
  const args = ['init', '--action', 'acme/leash@v1'];
  const why = 'It deploys, publishes or uploads.';
  expect((await printing.cli(args)).stdout).toContain(
    `Taken from the job \`test\` of ${CI}:\n- setup: node build.js\n- tests: node\n\nLeft out:\n- \`npm publish\`\n  ${why}`,
  );
  expect((await reporting.leash(args)).ci).toEqual({
    job: { workflow: CI, id: 'test', cell: '' },
    taken: ['setup: node build.js', 'tests: node'],
    leftOut: [{ what: '`npm publish`', why }],
  });
});

test('an existing config is kept, and nothing from CI gets into the workflow', async () => {
  const ci = workflow({ test: job(['sudo apt-get install jq', 'npm test']) });
  const project = useProject({ ...NODE_PROJECT, [CI]: ci, [CONFIG]: 'model: opus\n' });
  const result = await project.init({ force: true });
  expect(project.read(CONFIG)).toBe('model: opus\n');
  expect(JSON.stringify(project.workflow())).not.toContain('apt-get');
  expect(result.ci).toBeNull();
  expect(result.notes[0]).toContain('`runner-setup` lacks `sudo apt-get install jq`');
});

test('a job in another repository leaves the config as detection writes it', async () => {
  const [plain, calling] = [
    useProject(),
    useProject({ ...NODE_PROJECT, [CI]: workflow({ test: { uses: 'acme/ci/.github/workflows/test.yml@v5' } }) }),
  ];
  await plain.init();
  const { ci } = await calling.init();
  expect(calling.read(CONFIG)).toBe(plain.read(CONFIG));
  expect(ci).toMatchObject({ job: null, leftOut: [{ why: expect.stringContaining('another repository') }] });
});

test("toolchains, services and the runner's set-up reach the work job through the config", async () => {
  const steps = [
    { uses: 'actions/checkout@v4', with: { submodules: 'recursive', lfs: true, 'fetch-depth': 0 } },
    { uses: 'actions/setup-node@v4', with: { 'node-version': 22 } },
    { uses: 'actions/setup-python@v5', with: { 'python-version': '3.10' } },
    'createdb test',
    { run: 'npm test', env: { PGPORT: expr('job.services.db.ports[5432]') } },
  ];
  const services = {
    db: { image: 'postgres:16', env: { POSTGRES_PASSWORD: 'test' }, ports: [5432], options: '--health-cmd pg_isready' },
  };
  const project = useProject({ ...NODE_PROJECT, [CI]: workflow({ test: job(steps, { services }) }) });
  await project.init();
  expect(parse(project.read(CONFIG))).toMatchObject({
    checkout: { submodules: 'recursive', lfs: true, history: 'full' },
    env: { PGPORT: '5432' },
  });
  const { work } = project.workflow().jobs;
  expect(work.services).toEqual({ db: { ...services.db, ports: ['5432:5432'] } });
  expect(work.steps.slice(1, 4)).toMatchObject([
    { with: { 'node-version': '22' } },
    { with: { 'python-version': '3.10' } },
    { run: 'createdb test' },
  ]);
});

test('an expression in the config stays text in the workflow', async () => {
  const project = useProject({ ...NODE_PROJECT, [CONFIG]: `runner-setup: echo ${expr('secrets.KEY')}` });
  await project.init();
  expect(project.workflow().jobs.work.steps).toContainEqual({ run: `echo ${expr("'${{'")} secrets.KEY }}` });
});
