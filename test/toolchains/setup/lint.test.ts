import { execa } from 'execa';
import { expect, test } from 'vitest';
import { checkSandbox } from '../../../src/setup/checks/machine.ts';
import { CONFIG, EVERY_TRIGGER, NODE_PROJECT, REQUIRED_CHECK, useProject, WORKFLOW } from '../../setup/rig.ts';
import { useMachine } from '../../support/fixtures.ts';
import { toolchain } from '../../support/machine.ts';

const SUITES = {
  'a/package.json': '{ "packageManager": "pnpm@10.0.0", "scripts": { "test": "jest" } }',
  'b/package.json': '{ "packageManager": "bun@1.2.0", "scripts": { "test": "jest" } }',
  'c/uv.lock': '',
  'c/pytest.ini': '',
  'd/poetry.lock': '',
  'd/pytest.ini': '',
  'e/pytest.ini': '',
  'f/go.mod': 'module f',
  'g/pom.xml': '',
  'h/Cargo.toml': '',
};
const EVERY_SUITE = `tests: [${[...'abcdefgh'].map((dir) => `{ dir: ${dir} }`)}]`;
const FROM_CI = `
toolchains: { node: 22, pnpm: ^10, bun: '1.2', python: '3.10', go: stable, rust: stable, java: 21 }
services: { db: { image: 'postgres:17', env: { POSTGRES_PASSWORD: test }, ports: '5432:5432', options: --init } }
runner-setup: sudo apt-get install -y libvips
env: { TZ: UTC }
`;
const CONFIGS = ['', 'loops: {}', EVERY_TRIGGER + EVERY_SUITE, EVERY_SUITE + FROM_CI];
const SOURCES = [{ vendor: true }, { action: 'acme/leash@v1' }, { action: `acme/leash@${'0123456789'.repeat(4)}` }];

test('every variant of the workflow passes actionlint and zizmor, and needs each of its exceptions', async () => {
  const project = useProject({ ...NODE_PROJECT, ...SUITES }, useMachine({ path: [toolchain('main')] }));
  const variants = {};
  project.write({ '.github/workflows/ci.yml': 'name: C/C++ CI' });
  for (const config of CONFIGS) {
    project.write({ [CONFIG]: config });
    for (const source of SOURCES) {
      for (const flags of [0, 1, 2, 3]) {
        await project.init({ ...source, app: flags % 2 === 1, appToken: flags > 1, requiredCheck: true });
        for (const path of flags === 0 ? [WORKFLOW, REQUIRED_CHECK] : [WORKFLOW]) {
          variants[`.github/workflows/${Object.keys(variants).length}.yml`] = project.read(path);
        }
      }
    }
  }
  project.write(variants);
  const run = (tool, ...args) =>
    execa(tool, [...args, ...Object.keys(variants)], {
      cwd: project.dir,
      env: project.machine.env,
      extendEnv: false,
      reject: false,
    });
  const zizmor = () => run('zizmor', '--offline', '--quiet', '--strict-collection', '--format=json');
  const [, unknownKey] = /-ignore '(.*)'/.exec(project.read(WORKFLOW));
  expect(await run('actionlint', '-ignore', unknownKey)).toMatchObject({ stdout: '', exitCode: 0 });
  expect((await run('actionlint')).stdout).toContain(unknownKey);
  expect(await zizmor()).toMatchObject({ stdout: '[]', exitCode: 0 });

  const exception = /# zizmor: ignore\[(.*)\]/g;
  const excepted = Object.values(variants).flatMap((text) => [...text.matchAll(exception)].map(([, audit]) => audit));
  project.write(
    Object.fromEntries(Object.entries(variants).map(([path, text]) => [path, text.replace(exception, '')])),
  );
  const found = JSON.parse((await zizmor()).stdout).map(({ ident }) => ident);
  expect(found.sort()).toEqual(excepted.sort());
});

test('doctor finds a working sandbox', async () => {
  const { env } = useMachine({ path: [toolchain('main')] });
  expect(await checkSandbox('required', env)).toMatchObject({ status: 'ok' });
});
