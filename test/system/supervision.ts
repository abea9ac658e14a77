// What must hold with the sandbox and without it.
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { embedForEsbuild } from '../../scripts/embed.mjs';
import { Interrupted } from '../../src/system/errors.ts';
import { shell } from '../../src/system/workspace.ts';
import { useMachine, useSupervisor } from '../support/fixtures.ts';
import { ROOT } from '../support/machine.ts';
import { lastingSurvivors, survivors } from '../support/processes.ts';

// Sleepers that each slip away in their own manner.
const node = (options) => `node -e 'child_process.spawn("sleep", ["600"], { detached: true, ${options} }).unref()'`;
export const STRAYS = [
  'sleep 600 &',
  'nohup sleep 600 >/dev/null 2>&1 &',
  'env -i sleep 600 &',
  node('stdio: "inherit"'),
].join('\n');
const ALL_STRAYS = process.platform === 'linux' ? `${STRAYS}\n${node('stdio: "ignore", env: {}')}` : STRAYS;

export async function useWorkspace(options = {}, path: string[] = []) {
  const machine = useMachine({ path });
  const supervisor = await useSupervisor(machine, options);
  const workspace = await supervisor.workspace(await supervisor.tempDir('work'), 'agent');
  const left = () => survivors(machine).filter(({ command }) => !command.includes('$PROGRAM'));
  return { machine, supervisor, workspace, left };
}

export function testSupervision(sandbox, path: string[] = []) {
  const open = (options = {}) => useWorkspace({ sandbox, ...options }, path);

  test('a command gets its input, and gives its lines, output and exit code', async () => {
    const { workspace } = await open();
    const lines = [];
    const exit = await workspace.run({
      argv: shell('cat; printf "$WORD" >/dev/stderr; exit 3'),
      input: 'één\r\n\ntwo\n',
      env: { WORD: 'last' },
      timeoutMs: 2 ** 40,
      onLine: (line, stream) => lines.push(`${stream} ${line}`),
    });
    expect(lines).toEqual(['stdout één', 'stdout ', 'stdout two', 'stderr last']);
    expect(exit).toMatchObject({ code: 3, timedOut: false, output: expect.stringContaining('two\n') });
    expect(await workspace.run({ argv: ['no-such-program'] })).toMatchObject({
      code: 127,
      output: expect.stringContaining('no-such-program'),
    });
  });

  test('what a finished command leaves behind is ended, and nothing else is', async () => {
    const { machine, workspace, left } = await open();
    const bystander = execa('sleep', ['601'], { cwd: workspace.dir, env: machine.env, reject: false });
    onTestFinished(() => void bystander.kill());
    const neighbour = workspace.run({ argv: shell('until [ -e done ]; do sleep 0.05; done') });
    expect((await workspace.run({ argv: shell(ALL_STRAYS) })).code).toBe(0);
    await workspace.run({ argv: ['touch', 'done'] });
    expect((await neighbour).code).toBe(0);
    expect(left().map(({ pid }) => pid)).toEqual([bystander.pid]);
  });

  test('a command that runs out of time is ended', async () => {
    const { workspace, left } = await open();
    const exit = await workspace.run({ argv: ['sleep', '600'], timeoutMs: 200 });
    expect(exit).toMatchObject({ code: null, timedOut: true });
    expect(left()).toEqual([]);
  });

  test('a stopped command may have its last word, but its exit code is no pass', async () => {
    const { workspace, left } = await open();
    const stop = new AbortController();
    const script = `process.on('SIGINT', () => setTimeout(() => { console.log('result'); process.exit(0) }, 50));
      setInterval(() => {}, 1000); console.log('ready')`;
    const argv = [...shell(`${ALL_STRAYS}\nexec node -e "$0"`), script];
    const exit = await workspace.run({ argv, signal: stop.signal, onLine: () => stop.abort() });
    expect(exit).toEqual({ code: null, timedOut: false, output: 'ready\nresult\n' });
    expect(left()).toEqual([]);
  });

  test('an aborted run kills a command that ignores SIGINT, and starts no other', async () => {
    const abort = new AbortController();
    const reason = new Interrupted('time', 'Out of time.');
    const { workspace, left } = await open({ signal: abort.signal });
    const argv = shell(`trap '' INT; ${ALL_STRAYS}\necho ready; sleep 600`);
    await expect(workspace.run({ argv, onLine: () => abort.abort(reason) })).rejects.toBe(reason);
    expect(left()).toEqual([]);
    await expect(workspace.run({ argv: ['touch', 'late'] })).rejects.toBe(reason);
    expect(readdirSync(workspace.dir)).toEqual([]);
  });

  test('a service from set-up serves later commands, until the workspace is released', async () => {
    const { supervisor, workspace, left } = await open();
    const service = 'while :; do echo noise; [ -e ping ] && touch pong; sleep 0.05; done &';
    const setUp = await workspace.run({ argv: shell(`echo "$TMPDIR"; ${service}`), keepServices: true });
    const temp = setUp.output.split('\n')[0];
    await workspace.run({ argv: ['true'] });
    expect((await workspace.run({ argv: shell('touch ping; until [ -e pong ]; do sleep 0.05; done') })).code).toBe(0);
    expect([temp, workspace.scratch].map(existsSync)).toEqual([true, true]);
    await supervisor.release(workspace);
    expect(left()).toEqual([]);
    expect([temp, workspace.scratch].map(existsSync)).toEqual([false, false]);
  });

  test('closing ends running commands and the watchdog, and leaves no folder', async () => {
    const { machine, supervisor, workspace } = await open();
    const argv = shell(`mkdir -p a/b; chmod 0 a; ${ALL_STRAYS}\necho ready; exec sleep 600`);
    expect((await workspace.run({ argv, onLine: () => void supervisor.close() })).code).toBeNull();
    await supervisor.close();
    expect(survivors(machine)).toEqual([]);
    expect(readdirSync(machine.env.TMPDIR)).toEqual([]);
    await expect(workspace.run({ argv: ['true'] })).rejects.toThrow(Interrupted);
  });

  test('when Leash is killed, its processes and folders go too', async () => {
    const machine = useMachine({ path });
    const bundle = join(machine.root, 'supervising.mjs');
    await build({
      entryPoints: [join(ROOT, 'test/system/supervising.ts')],
      outfile: bundle,
      bundle: true,
      platform: 'node',
      format: 'esm',
      plugins: [embedForEsbuild],
      banner: { js: "import { createRequire } from 'node:module'; const require = createRequire(import.meta.url);" },
    });
    const leash = execa('node', [bundle, sandbox, ALL_STRAYS], {
      env: machine.env,
      extendEnv: false,
      detached: true,
      reject: false,
    });
    for await (const line of leash.iterable()) {
      expect(line).toBe('ready');
      expect(survivors(machine).filter(({ command }) => command === 'sleep 600').length).toBeGreaterThanOrEqual(6);
      process.kill(-leash.pid, 'SIGKILL');
    }
    expect(await leash).toMatchObject({ signal: 'SIGKILL' });
    expect(await lastingSurvivors(machine)).toEqual([]);
    expect(readdirSync(machine.env.TMPDIR)).toEqual([]);
  });
}
