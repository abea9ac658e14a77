import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { execaSync } from 'execa';
import { expect, test, vi } from 'vitest';
import { shell } from '../../src/system/workspace.ts';
import { manifest, named, useProject } from './rig.ts';

/** The live processes that were started by a shell with a busy loop, and whose command line holds `marker`. */
function loadedShells(marker: string): string[] {
  const processes = execaSync('ps', ['-A', '-ww', '-o', 'args=']).stdout.split('\n');
  return processes.filter((line) => line.includes('while kill -0') && line.includes(marker));
}

test('the load and the time zone reach a test, in a run and in its command, and the load ends with each', async () => {
  const marker = `--title=load-${process.pid}`;
  const { dir, workspace, tests } = await useProject({
    'package.json': manifest(`node --test ${marker}`),
    'a.test.js': `require('node:test')('looks', () => {
      const processes = String(require('node:child_process').execSync('ps -A -ww -o args=')).split('\\n');
      const shells = processes.filter((line) => line.includes('while kill -0') && line.includes('${marker}'));
      require('node:fs').writeFileSync('seen', JSON.stringify([process.env.TZ, shells.length > 2]));
    });`,
  });
  const varied = tests.under({ cpuLoad: true, timeZone: 'Asia/Kathmandu' });
  const expectLoadThenNone = async () => {
    expect(JSON.parse(readFileSync(join(dir, 'seen'), 'utf8'))).toEqual(['Asia/Kathmandu', true]);
    rmSync(join(dir, 'seen'));
    await vi.waitUntil(() => loadedShells(marker).length === 0, { timeout: 60_000 });
  };

  const command = varied.commandFor([], named(await varied.runAll(), 'looks'));
  await expectLoadThenNone();
  // Leash ends what a command leaves behind, and a person's shell does not. So this shell waits for the loops itself.
  const waiting = `while ps -A -ww -o args= | grep -v 'gre[p]' | grep -q -e 'kill -[0].*${marker}'; do sleep 0.1; done`;
  expect((await workspace.run({ argv: shell(`${command}; ${waiting}`), timeoutMs: 60_000 })).code).toBe(0);
  await expectLoadThenNone();
});
