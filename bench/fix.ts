// What one fix costs in set-ups, runs of the suite and reruns, through the built command line.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Files, writeFiles } from '../test/support/machine.ts';
import { write } from '../test/support/model.ts';
import { BUGS, config, FIXES, maths, testFile } from '../test/support/projects.ts';
import { fixer } from '../test/support/world.ts';
import { check, inWorld } from './speed/measure.ts';

const COUNTERS = ['set-ups', 'suites', 'targets'];
const FS = "import fs from 'node:fs';\n";
const ADD = "import { add } from '../src/add.js';\n";
const count = (name: string) => `fs.appendFileSync(process.env.HOME + '/${name}', '.');`;
const COUNT_SET_UP = 'printf . >> "$HOME/set-ups"';
const INSTALL = `${COUNT_SET_UP} && mkdir -p node_modules/dep && cat package.json > node_modules/dep/package.json`;

const FIX = { 'src/add.js': FIXES.add };
const NEW_TEST = { 'test/zero.test.js': testFile('adds zero', 'assert.equal(add(2, 0), 2);', ADD) };
const WRONG = { 'src/add.js': BUGS.add.replace('-', '*') };

const CASES: { name: string; setup: string; tries: Files[]; mostSetUps: number }[] = [
  { name: 'One fix', setup: INSTALL, tries: [FIX], mostSetUps: 1 },
  {
    name: 'A failed try, then a fix with a new test',
    setup: INSTALL,
    tries: [WRONG, { ...FIX, ...NEW_TEST }],
    mostSetUps: 1,
  },
  { name: 'One fix, with a set-up that cannot be copied', setup: COUNT_SET_UP, tries: [FIX], mostSetUps: 3 },
];

export async function run(): Promise<string> {
  const rows = ['| | Set-ups | Suite runs | Reruns of the test or its file |', '|---|--:|--:|--:|'];
  for (const each of CASES) rows.push(await measure(each));
  return rows.join('\n');
}

function measure({ name, setup, tries, mostSetUps }: (typeof CASES)[number]): Promise<string> {
  const files = {
    ...maths(),
    'test/add.test.js': testFile('adds', `${count('targets')} assert.equal(add(2, 3), 5);`, FS + ADD),
    'test/other.test.js': testFile('runs only with the suite', count('suites'), FS),
    ...config(`sandbox: off\nsetup: ${JSON.stringify(setup)}`),
  };
  const script = fixer(...tries.map((edits) => Object.entries(edits).map(([path, text]) => write(path, text))));
  return inWorld({ files, script }, async (world) => {
    await world.leash(['run']);
    world.push({ 'src/add.js': BUGS.add });
    writeFiles(world.env.HOME, Object.fromEntries(COUNTERS.map((counter) => [counter, null])));
    const { outcome, reason } = await world.leash(['run']);
    check(outcome === 'proposed', 'a proposal', reason);
    const [setUps, suites, targets] = COUNTERS.map((counter) => join(world.env.HOME, counter)).map((path) =>
      existsSync(path) ? readFileSync(path).length : 0,
    );
    check(setUps <= mostSetUps && suites === 2, `two suite runs and at most ${mostSetUps} set-ups`, { setUps, suites });
    return `| ${name} | ${setUps} | ${suites} | ${targets - suites} |`;
  });
}
