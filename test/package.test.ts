// The repository as a stranger gets it: the committed bundle, the demo, and the release script.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { useMachine, useRealWorld } from './support/fixtures.ts';
import { MADE_UP_KEY, ROOT } from './support/machine.ts';
import { write } from './support/model.ts';
import { FIXES, maths } from './support/projects.ts';
import { fixer } from './support/world.ts';

// With a new HOME, npm would ask the registry for a newer npm each time.
const OFFLINE = { npm_config_update_notifier: 'false' };
const isolated = (env: Record<string, string>, cwd = ROOT) =>
  execa({ cwd, env: { ...env, ...OFFLINE }, extendEnv: false, stdin: 'ignore', reject: false });

test('what `npm pack` makes runs the main job with nothing else installed, and can set a project up', async () => {
  const world = await useRealWorld({ files: maths('add'), script: fixer([write('src/add.js', FIXES.add)]) });
  const place = world.machine.folder('packed');
  const { stdout: tarball } = await isolated(world.env)`npm pack --silent --offline --pack-destination ${place}`;
  await execa({ cwd: place })`tar -xzf ${tarball}`;
  const bin = join(place, 'package', JSON.parse(readFileSync(join(place, 'package/package.json'), 'utf8')).bin.leash);
  const leash = isolated({ ...world.env, ANTHROPIC_API_KEY: MADE_UP_KEY }, world.dir);

  expect(JSON.parse((await leash`${bin} run --json`).stdout)).toMatchObject({ outcome: 'proposed' });
  expect((await leash`${bin} init`).stdout).toMatch(/created +\.github\/workflows\/leash\.yml[\s\S]*ANTHROPIC_API_KEY/);
  expect((await leash`${bin} doctor`).stdout).toMatch(/^ok +tests/m);
});

test('every command has help with an example, and a pipe gets no colour', async () => {
  const leash = isolated(useMachine().env);
  const commands = [...(await leash`node dist/cli.js --help`).stdout.matchAll(/^ {2}(?!help)([a-z]+)/gm)].map(
    ([, name]) => `${name}`,
  );
  expect(commands).toEqual(
    expect.arrayContaining([
      'triage',
      'test',
      'run',
      'goal',
      'loop',
      'status',
      'stop',
      'resume',
      'quarantine',
      'init',
      'doctor',
      'serve',
    ]),
  );
  for (const command of commands)
    expect((await leash`node dist/cli.js ${command} --help`).stdout).toContain(`Example:\n  leash ${command}`);
  expect((await leash`node dist/cli.js run nonsense --dry-run`).stderr).toMatch(/^error {2}There is no loop/);
});

test('the demo shows triage, a refusal, the fix and the pull request, and says what is not real', async () => {
  const { exitCode, stdout } = await isolated(useMachine().env)`npm run --silent demo`;
  expect(exitCode).toBe(0);
  expect(stdout).toMatch(
    /scripted and GitHub is a local stand-in.*pass, fail, pass.*Refused: .*Accepted: .*The pull request: .*is untouched/s,
  );
});

test.each(['demo -- --live', 'fix-rate'])('`npm run %s` asks for a key first', async (script) => {
  const { exitCode, stderr } = await isolated(useMachine().env)`npm run --silent ${script.split(' ')}`;
  expect([exitCode, stderr]).toEqual([2, expect.stringContaining('Set ANTHROPIC_API_KEY')]);
});

test('a release moves its major tag, unless it is older or misnamed', async () => {
  const machine = useMachine();
  const dir = machine.repository({});
  const origin = machine.repository({});
  machine.git(dir, 'remote', 'add', 'origin', origin);
  const release = async (tag: string, version: string) => {
    const commit = machine.commit(dir, { 'package.json': JSON.stringify({ version }) });
    machine.git(dir, 'tag', tag);
    return { commit, ...(await isolated(machine.env, dir)`${join(ROOT, 'scripts/move-major-tag')} ${tag}`) };
  };
  await release('v1.9.0', '1.9.0');
  const { commit } = await release('v1.10.0', '1.10.0');
  expect((await release('v1.9.1', '1.9.1')).exitCode).toBe(0);
  expect((await release('v1.11.0', '1.10.0')).exitCode).toBe(1);
  expect(machine.git(origin, 'rev-parse', 'v1')).toBe(commit);
});
