// What replaying a fix costs, against the least that it needs: one install, and the suite before and after the fix.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { FIX_ADD, FIX_MUL, START } from '../test/backtest/history.ts';
import { writeFiles } from '../test/support/machine.ts';
import { config, testFile } from '../test/support/projects.ts';
import { PACKAGE, type World } from '../test/support/world.ts';
import { check, inWorld, seconds, start, timed } from './speed/measure.ts';

const MOST = 1.5;
const COUNTERS = ['installs', 'suites'];
/** `wait` is how many seconds the install and the suite each take. With none, the row shows Leash's fixed cost. */
const CASES = [
  { wait: 0, fixes: 1 },
  { wait: 10, fixes: 1 },
  { wait: 10, fixes: 2 },
];

export async function run(): Promise<string> {
  const rows = [
    '| Install and suite take | Fixes | Installs | Suite runs | Bare | Backtest | Ratio | CPU time beyond bare |',
    '|---|--:|--:|--:|--:|--:|--:|--:|',
  ];
  let isMet = true;
  for (const each of CASES) {
    const { cells, ratio } = await measure(each);
    rows.push(`| ${cells.join(' | ')} |`);
    isMet &&= each.wait === 0 || ratio <= MOST;
  }
  if (!isMet) throw new Error(`${rows.join('\n')}\n\nThe target is at most ${MOST}x.`);
  return rows.join('\n');
}

function measure({ wait, fixes }: (typeof CASES)[number]) {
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
    const bare = await cost(world, `${install}${'; node --test'.repeat(2 * fixes)}`);
    writeFiles(world.env.HOME, Object.fromEntries(COUNTERS.map((name) => [name, ''])));
    const own = await cost(world, `node "$0" backtest --commits ${fixes}`, join(PACKAGE, 'dist/cli.js'));
    check(own.stdout.includes(`proposed ${fixes} of ${fixes}`), 'every fix to be proposed', own.stdout);
    const [installs, suites] = COUNTERS.map((name) => readFileSync(join(world.env.HOME, name)).length);
    check(installs === 1 && suites === 2 * fixes, 'one install, and two suite runs for each fix', { installs, suites });
    const ratio = own.ms / bare.ms;
    const times = [seconds(bare.ms), seconds(own.ms), `${ratio.toFixed(2)}x`, seconds(own.cpuMs - bare.cpuMs)];
    return { cells: [`${wait} s`, fixes, installs, suites, ...times], ratio };
  });
}

/** The CPU time depends far less on what else the machine is doing. The last line of `times` is that of the children. */
async function cost(world: World, commands: string, ...args: string[]) {
  const { ms, result } = await timed(start(world, 'sh', ['-c', `${commands}; times`, ...args]));
  const spans = [...result.stdout.matchAll(/(\d+)m([\d.]+)s/g)].slice(-2);
  const cpuMs = spans.reduce((sum, [, minutes, rest]) => sum + (60 * Number(minutes) + Number(rest)) * 1000, 0);
  return { ms, cpuMs, stdout: result.stdout };
}
