// What replaying one fix costs, against the least that it needs: one set-up, and the suite before and after the fix.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { FIX_ADD, FIX_MUL, START } from '../test/backtest/history.ts';
import { writeFiles } from '../test/support/machine.ts';
import { config, testFile } from '../test/support/projects.ts';
import { check, inWorld, seconds, start, timed } from './speed/measure.ts';

const MOST = 1.5;
/** How long the install and the suite each wait. The target is held against the last, a project of a usual size. */
const WAITS = [0, 3, 10];

export async function run(): Promise<string> {
  const rows = [
    '| Install and suite wait | Fixes | Installs | Suite runs | Bare | Backtest | Ratio |',
    '|---|--:|--:|--:|--:|--:|--:|',
  ];
  let worst = 0;
  for (const wait of WAITS) {
    const measured = await measure(wait);
    rows.push(...measured.map(({ row }) => row));
    worst = Math.max(...measured.map(({ ratio }) => ratio));
  }
  const table = rows.join('\n');
  if (worst > MOST) throw new Error(`${table}\n\nThe target is at most ${MOST}x.`);
  return table;
}

function measure(wait: number): Promise<{ row: string; ratio: number }[]> {
  const install = `printf . >> "$HOME/installs" && sleep ${wait} && mkdir -p node_modules/dep && cp package.json node_modules/dep`;
  const slow = `appendFileSync(process.env.HOME + '/suites', '.'); return setTimeout(${wait * 1000});`;
  const imports = "import { appendFileSync } from 'node:fs';\nimport { setTimeout } from 'node:timers/promises';\n";
  const files = {
    ...START,
    'test/slow.test.js': testFile('stands for the rest of the suite', slow, imports),
    '.gitignore': 'node_modules\n',
    ...config(`sandbox: off\nsetup: ${JSON.stringify(install)}`),
  };
  return inWorld({ files }, async (world) => {
    world.push(FIX_ADD);
    world.push(FIX_MUL);
    const { ms: installMs } = await timed(start(world, 'sh', ['-c', install]));
    const { ms: suiteMs } = await timed(start(world, 'node', ['--test']));
    const measured = [];
    for (const fixes of [1, 2]) {
      const counters = ['installs', 'suites'];
      writeFiles(world.env.HOME, Object.fromEntries(counters.map((name) => [name, ''])));
      const { ms, result } = await timed(world.leash(['backtest', '--commits', `${fixes}`]));
      check(result.fixRate === 1, 'every fix to be proposed', result);
      const [installs, suites] = counters.map((name) => readFileSync(join(world.env.HOME, name)).length);
      check(installs === 1 && suites === 2 * fixes, 'one install, and two suite runs for each fix', {
        installs,
        suites,
      });
      const bareMs = installMs + 2 * fixes * suiteMs;
      const cells = [
        `${wait} s`,
        fixes,
        installs,
        suites,
        seconds(bareMs),
        seconds(ms),
        `${(ms / bareMs).toFixed(2)}x`,
      ];
      measured.push({ row: `| ${cells.join(' | ')} |`, ratio: ms / bareMs });
    }
    return measured;
  });
}
