import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { execaSync } from 'execa';
import { expect, test, vi } from 'vitest';
import manifest from '../../package.json';
import { findOrInstallClaude, inspectClaude, PINNED_VERSION } from '../../src/agent/claude.ts';
import { silent } from '../../src/report/progress.ts';
import { Interrupted } from '../../src/system/errors.ts';
import { useMachine, useSupervisor } from '../support/fixtures.ts';
import { writeFiles } from '../support/machine.ts';

const WORKING_NPM = `
package=node_modules/@anthropic-ai/claude-code
mkdir -p $package/bin
cat > $package/install.cjs <<'END'
require('fs').writeFileSync(__dirname + '/bin/claude.exe', '#!/bin/sh\\necho 9.8.7', { mode: 0o755 });
END`;

/** A machine with no Claude Code, whose npm is `script`. */
async function useBareMachine(script: string, extra = {}) {
  const machine = useMachine();
  const bin = machine.folder('bin');
  for (const tool of ['mkdir', 'cat', 'sleep']) {
    symlinkSync(execaSync('sh', ['-c', `command -v ${tool}`]).stdout, join(bin, tool));
  }
  const log = join(machine.root, 'npm.log');
  writeFiles(bin, { npm: `#!/bin/sh\necho "$(cat package.json) [$npm_config_registry]" >> '${log}'\n${script}\n` });
  const env = { ...machine.env, PATH: `${bin}:.:node_modules/.bin`, ...extra };
  const stop = new AbortController();
  const supervisor = await useSupervisor(machine, { env, signal: stop.signal });
  const cache = join(machine.env.HOME, '.cache/leash');
  return { env, stop, cache, log, obtain: () => findOrInstallClaude(env, supervisor, silent) };
}

test('the pinned version is the one that the tests run, and one on PATH is used', async () => {
  expect(PINNED_VERSION).toBe(manifest.devDependencies['@anthropic-ai/claude-code']);
  const expected = { path: expect.stringContaining('node_modules/.bin/claude'), version: PINNED_VERSION };
  expect(await inspectClaude(useMachine().env)).toEqual(expected);
});

test("installs the pinned version once, without the project's npm settings", async () => {
  const fromNpx = { npm_command: 'exec', npm_config_registry: 'https://project.example.com' };
  const { env, obtain, log } = await useBareMachine(WORKING_NPM, fromNpx);
  expect(await inspectClaude(env)).toBeNull();
  const path = await obtain();
  expect(await obtain()).toBe(path);
  expect(await inspectClaude(env)).toEqual({ path, version: '9.8.7' });
  expect(readFileSync(log, 'utf8')).toBe(`{"dependencies":{"@anthropic-ai/claude-code":"${PINNED_VERSION}"}} []\n`);
});

test('installs side by side, over a damaged cache and what a killed install left', async () => {
  const { obtain, cache } = await useBareMachine(WORKING_NPM);
  writeFiles(cache, { [`claude-code-${PINNED_VERSION}-damaged/package.json`]: '{}' });
  mkdirSync(join(cache, 'installing-old'));
  utimesSync(join(cache, 'installing-old'), 1, 1);
  const paths = await Promise.all([obtain(), obtain(), obtain()]);
  expect(paths.map(existsSync)).toEqual([true, true, true]);
  expect(readdirSync(cache).filter((name) => name.startsWith('installing'))).toEqual([]);
});

test('a failed install says why and leaves nothing', async () => {
  const { obtain, cache } = await useBareMachine('echo "npm error code E403" >&2; exit 1');
  await expect(obtain()).rejects.toThrow(/Could not install Claude Code.*put `claude` on PATH.*E403/s);
  expect(readdirSync(cache)).toEqual([]);
});

test('an interrupted install leaves nothing', async () => {
  const { obtain, cache, stop, log } = await useBareMachine(`${WORKING_NPM}\nsleep 600`);
  const installing = obtain();
  await vi.waitUntil(() => existsSync(log), { timeout: 170_000 });
  stop.abort(new Interrupted('cancelled', 'Stopped.'));
  await expect(installing).rejects.toBeInstanceOf(Interrupted);
  expect(readdirSync(cache)).toEqual([]);
});
