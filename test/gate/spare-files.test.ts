import { join } from 'node:path';
import { expect, test } from 'vitest';
import { findSpareFiles } from '../../src/gate/trim/spare-files.ts';
import { gitIn } from '../../src/system/git.ts';
import { Trees } from '../../src/system/trees.ts';
import { useMachine } from '../support/fixtures.ts';
import type { Files } from '../support/machine.ts';

const TEST = "test('x', () => {});\n";
const BASE = {
  'package.json': '{}\n',
  'package-lock.json': '{}\n',
  'README.md': '',
  'docs/use.md': '',
  'src/a.js': '',
  'src/b.ts': '',
  'src/debug.js': '',
  'locales/en.json': '',
  'migrations/001_start.js': '',
  'pkg/__init__.py': '',
  'area/area.go': '',
  'test/a.test.js': TEST,
  'test/fixtures/one.json': '',
};
const filled = (paths: string, text = '') => Object.fromEntries(paths.split(/\s+/).map((path) => [path, text]));

async function spareAmong(files: Files, { isFix = true, task = '', message = '' } = {}) {
  const machine = useMachine();
  const dir = machine.repository(BASE);
  const base = machine.git(dir, 'rev-parse', 'HEAD');
  const spare = await findSpareFiles(new Trees(gitIn(dir, machine.env), join(dir, '.git')), {
    base,
    tree: machine.commit(dir, files),
    task,
    rules: { editTests: false, protect: [], testFiles: ['test/a.test.js'], versionsOnly: false },
    tests: { targets: isFix ? [{ message }] : [] } as never,
  });
  return spare.map(({ path }) => path);
}

test('what a fix uses or is documented by ships, and what lies around it does not', async () => {
  const belongs = {
    'src/a.js': "import './sum.js';\nimport './shapes';\nconsole.debug('notes', 'out');\n// Tried with check.js\n",
    'src/sum.ts': "import rates from '../data/rates.json';\n",
    'pkg/__init__.py': 'from .text.slug import slug\n',
    'CHANGELOG.md': 'Found with verify-fix.js.\n',
    'test/sum.test.js': `${TEST}fixture('empty');\n`,
    ...filled('test/debug.test.js test/repro-12.test.js', TEST),
    ...filled(`src/shapes/index.js data/rates.json pkg/text/slug.py pkg/text/__init__.py area/round.go src/a.d.ts
      docs/sums.md .changeset/red-cats-run.md locales/de.json migrations/002_sums.js test/empty.txt
      test/__snapshots__/sum.test.js.snap test/fixtures/two.json test/fixtures/three/input.js`),
  };
  const spare = {
    'package-lock.json': '{ "reordered": true }\n',
    'verify-fix.js': "import './probe.js';\n",
    ...filled('test-fix.js test_repro.py test/tmp.test.js test/a.test.old.js', TEST),
    ...filled(`debug.js check.js probe.js out.log out.txt report.xml NOTES.md FIX_SUMMARY.md notes.txt fix.patch yarn.lock
      coverage/lcov-report/index.html .coverage src/a.js.bak src/a.js.orig src/a_backup.js src/b.js src/b.d.ts src/try.js
      src/NOTES.md docs/debugging-notes.md scripts/reproduce.sh test/print.js test/fixtures/actual.json area/scratch.go`),
  };
  expect(await spareAmong({ ...belongs, ...spare })).toEqual(Object.keys(spare).sort());
});

test('a lockfile ships with its manifest, and a missing module with the failure that names it', async () => {
  const files = filled('package.json package-lock.json tmp.js', '{ }');
  expect(await spareAmong(files, { message: "Cannot find module './tmp'" })).toEqual([]);
});

test('a task may be to write a file that nothing uses', async () => {
  const files = filled('notes.md src/new.js debug.js repro.js out.log');
  expect(await spareAmong(files, { isFix: false, task: 'Write repro.js.' })).toEqual(['debug.js', 'out.log']);
});
