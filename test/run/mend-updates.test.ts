// The `mend-updates` recipe, as far as it needs no sandbox. The rest is in test/toolchains/run/.

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { decidesDependencies, identifyUpdate } from '../../src/gate/updates.ts';
import { parseConfig } from '../../src/recipes/index.ts';
import { prune } from '../../src/state/prune.ts';
import { emptyState } from '../../src/state/state.ts';
import { useWorld } from '../support/fixtures.ts';
import { config, maths } from '../support/projects.ts';
import { BOT_BRANCH, manifest, pushUpdate } from '../support/updates.ts';

const RUN = ['run', 'mend-updates'];

test("only a named bot's update in this repository is taken, and without a sandbox nothing of it runs", async () => {
  const world = await useWorld({ files: maths() });
  const { repo, model, machine, dir } = world;
  const marker = join(machine.root, 'ran');
  const touch = `touch ${marker}`;
  world.push(config(`sandbox: off\nsetup: ${touch}\nloops: { mend-updates: { if: ${touch}, bots: "Renovate[bot]" } }`));
  const open = (head, author, changes = manifest(2)) => {
    pushUpdate(world, changes, head);
    return repo.openPull({ head, author });
  };
  open('by-a-person', 'maintainer');
  open('by-another-bot', 'dependabot[bot]');
  open('no-dependency', 'renovate[bot]', { 'README.md': 'Hello\n' });
  repo.openPull({ head: 'by-a-person', author: 'renovate[bot]', fork: dir });
  expect(await world.leash(RUN)).toMatchObject({ outcome: 'clean', reason: 'There is nothing new to look after.' });

  open(BOT_BRANCH, 'renovate[bot]');
  const refusal = { outcome: 'error', reason: expect.stringContaining('runs only in the sandbox') };
  // The second run shows that the first has not used the update up.
  expect([await world.leash(RUN), await world.leash(RUN)]).toMatchObject([refusal, refusal]);
  expect([existsSync(marker), model.requests]).toEqual([false, []]);
});

test('a trigger that could never start it is refused', () => {
  const text = 'loops: { bots: { on: { pull-request: true }, steps: [{ uses: mend-updates }] } }';
  expect(() => parseConfig({ path: 'leash.yml', text })).toThrow("gives Dependabot's events no secrets");
});

const LOCKFILES = {
  'package-lock.json': (all) =>
    JSON.stringify({
      packages: Object.fromEntries(all.map(([name, version]) => [`node_modules/${name}`, { version }])),
    }),
  'yarn.lock': (all) => all.map(([name, version]) => `${name}@*:\n  version "${version}"\n`).join('\n'),
  'pnpm-lock.yaml': (all) => `packages:\n${all.map(([name, version]) => `  ${name}@${version}: {}\n`).join('')}`,
  'Cargo.lock': (all) =>
    all.map(([name, version]) => `[[package]]\nname = "${name}"\nversion = "${version}"\n`).join(''),
  'go.sum': (all) => all.map(([name, version]) => `${name} v${version} h1:x=\n`).join(''),
};

test.each(Object.entries(LOCKFILES))('an update is known by its versions in %s', async (path, lockfile) => {
  const trees = {
    changedPaths: async (from, to) => Object.keys(to).filter((path) => from[path] !== to[path]),
    read: async (tree, path) => tree[path],
  };
  const tree = (range, greeter, indirect, other) => ({
    'package.json': JSON.stringify({ dependencies: { greeter: range, other } }),
    [path]: lockfile(Object.entries({ greeter, indirect, other })),
  });
  for (const range of ['^1', '^2']) {
    const identify = (greeter, indirect, other) =>
      identifyUpdate(trees, tree('^1', '1.0.0', '1.0.0', other), tree(range, greeter, indirect, other), 'Bump greeter');
    const first = await identify('2.0.0', '1.1.0', '5.0.0');
    expect(await identify('2.0.0', '1.2.0', '6.0.0'), 'rebased').toBe(first);
    expect(await identify('2.0.1', '1.1.0', '5.0.0'), 'newer').not.toBe(first);
  }
});

test('the files that could take an update back', () => {
  const locked = [
    'a/package.json',
    'yarn.lock',
    '.npmrc',
    'pnpm-workspace.yaml',
    'patches/a+2.0.0.patch',
    'vendor/a/a.go',
    'requirements-dev.txt',
  ];
  expect([...locked, 'src/package.js', 'src/patches/apply.js', 'tsconfig.json'].filter(decidesDependencies)).toEqual(
    locked,
  );
});

test('a paid update is remembered for longer than other events', () => {
  const events = ['look=a,update=b', 'look=c'].map((claims) => ({
    key: `m chore:${claims}`,
    at: '2020-01-01T00:00:00Z',
  }));
  const state = { ...emptyState(), events };
  prune(state, new Date());
  expect(state.events).toEqual([events[0]]);
});
