// An Action tick with nothing due. "Its git fetch" is one bare `git fetch --depth=1` of the default branch and the state
// into an empty repository, from the same stand-in for GitHub. Every other git process counts against Leash.
import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { config, maths } from '../../test/support/projects.ts';
import type { World } from '../../test/support/world.ts';
import { check, inWorld, type Row, seconds, sideBySide, start, timed } from './measure.ts';

const TICK = { name: 'schedule', payload: { schedule: '17 5 * * *' } };
const CONFIG = `loops:
  fix-tests:
    on: { every: 1d, comment: loop-fix }
    steps: [{ uses: fix-tests }]
  triage:
    on: { pull-request: true }
    steps: [{ uses: triage }]
`;

async function tick(world: World) {
  const { ms, result } = await timed(world.startAction(TICK).process);
  check(result.stdout.includes('No loop is due.'), 'an idle tick', result.stdout);
  return ms;
}

async function fetch(world: World) {
  const dir = mkdtempSync(join(world.machine.root, 'fetch-'));
  world.machine.git(dir, 'init', '--quiet', '--bare');
  const token = Buffer.from(`x-access-token:${world.github.tokens.actions}`).toString('base64');
  const settings = [`http.extraheader=Authorization: Basic ${token}`, 'maintenance.auto=false'];
  const refs = ['HEAD:refs/default', 'refs/leash/state:refs/state'];
  const args = ['fetch', '--quiet', '--no-tags', '--depth=1', world.repo.cloneUrl, ...refs];
  const { ms, result } = await timed(start(world, 'git', [...settings.flatMap((each) => ['-c', each]), ...args], dir));
  check(result.exitCode === 0, 'git to fetch', result.stderr);
  return ms;
}

export const idleTick = () =>
  inWorld({ files: { ...maths(), ...config(CONFIG) } }, async (world): Promise<Row[]> => {
    const first = await world.action(TICK);
    check(first.outputs.outcome === 'clean', 'the first tick to run the loop', first.log);
    const node = async () => (await timed(start(world, process.execPath, ['-e', '0']))).ms;
    const [tickMs, fetchMs, nodeMs] = await sideBySide(
      () => tick(world),
      () => fetch(world),
      node,
    );
    const ratio = (tickMs - fetchMs) / nodeMs;
    return [
      {
        work: 'an Action tick with nothing due',
        against: '`node -e 0`',
        measured: `${ratio.toFixed(2)}x (${seconds(tickMs)} less a fetch of ${seconds(fetchMs)}, against ${seconds(nodeMs)})`,
      },
    ];
  });
