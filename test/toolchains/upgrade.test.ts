// The upgrade pipeline on examples/upgrade, in the workflow that `leash init` writes, with real npm.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { globSync } from 'tinyglobby';
import { expect, onTestFinished, test } from 'vitest';
import { useRealWorld } from '../support/fixtures.ts';
import { ROOT } from '../support/machine.ts';
import { bash, done, type Script } from '../support/model.ts';
import { fixer } from '../support/world.ts';
import { runWorkflow } from './action/rig.ts';

const EXAMPLE = join(ROOT, 'examples/upgrade');
const BRANCH = 'leash/upgrade/main';
const upgrade = bash('npm install @example/money@latest');

async function runExample(script: Script) {
  const paths = globSync('**', { cwd: EXAMPLE, dot: true, ignore: 'node_modules' });
  const files = Object.fromEntries(paths.map((path) => [path, readFileSync(join(EXAMPLE, path), 'utf8')]));
  const world = await useRealWorld({ files, script });
  const { github, repo, model, machine } = world;
  const registry = execa('node', ['registry/serve.js'], {
    cwd: world.dir,
    env: machine.env,
    extendEnv: false,
    reject: false,
  });
  onTestFinished(() => void registry.kill());
  const [address] = await once(registry.stdout, 'data');

  expect(await world.leash(['init', '--action', 'acme/leash@v1'])).toMatchObject({ exitCode: 0 });
  world.push({}, 'Add the workflow');
  const env = { ...github.env(repo), ANTHROPIC_BASE_URL: model.url, EXAMPLE_REGISTRY: `${address}`.trim() };
  return { world, ...(await runWorkflow(world, repo.events.schedule('17 5 * * 1-5'), { env })) };
}

test('a tick proposes one pull request, with a commit for each step and a picture of the graph', async () => {
  const fix = bash(`sed -i "s/format(cents, 'EUR')/format({ cents, currency: 'EUR' })/" src/invoice.js`);
  const { world, exitCode, output, jobs } = await runExample(
    fixer([upgrade, done('Raised @example/money to 2.0.0.')], [fix, done('`format` now takes one object.')]),
  );
  const { repo, model } = world;
  const changedBy = (commit) => repo.git('diff', '--name-only', `${commit}^!`).split('\n');

  expect({ exitCode, jobs }, output).toEqual({ exitCode: 0, jobs: ['admit', 'work', 'publish'] });
  expect(repo.sha(`${BRANCH}~2`)).toBe(repo.sha('main'));
  expect([`${BRANCH}~1`, BRANCH].map(changedBy)).toEqual([['package-lock.json', 'package.json'], ['src/invoice.js']]);
  expect(repo.file('package.json', BRANCH)).toContain('"^2.0.0"');
  expect(repo.pulls).toMatchObject([{ state: 'open', head: BRANCH, base: 'main' }]);
  expect(repo.pulls[0]?.body).toContain(
    '```mermaid\nflowchart LR\n  s0["upgrade: proposed"]\n  s1["upgrade-tests: proposed"]\n  s0 -->|gate passed| s1\n```',
  );
  const second = model.requests.find(({ role, conversation }) => role === 'fixer' && conversation === 1);
  expect(second?.prompt).toMatch(/an invoice totals its lines.*Raised @example\/money to 2\.0\.0\./s);
});

test('when the first gate refuses a new install script, the second step makes no model request', async () => {
  const { world, exitCode, output } = await runExample(
    fixer([upgrade, bash('npm pkg set scripts.postinstall="echo installed"')]),
  );
  const { repo, model } = world;

  expect(exitCode, output).toBe(1);
  expect(output).toContain('package.json changes more than the versions of dependencies');
  expect(output).toMatch(/step upgrade-tests +stopped \(edge\)\n.*It needs "upgrade", whose verdict says no/);
  expect(world.conversations('fixer')).toBe(2);
  expect(model.requests.filter(({ prompt }) => !prompt.includes("Upgrade this project's outdated"))).toEqual([]);
  expect(world.conversations('verifier')).toBe(0);
  expect([repo.pulls, repo.branches()]).toEqual([[], ['main']]);
  expect(world.state()).toMatchObject({ leases: [], history: [{ loop: 'upgrade', outcome: 'stopped' }] });
});
