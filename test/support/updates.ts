// A project with one dependency in two versions, and a bot that opens pull requests for it.
import type { Files } from './machine.ts';
import { config, testFile } from './projects.ts';
import type { World } from './world.ts';

export const BOT_BRANCH = 'dependabot/npm_and_yarn/greeter';
export const ADAPTED = "export { greet } from 'greeter/new.js';\n";

export const manifest = (version: number, more = {}): Files => ({
  'package.json': JSON.stringify({
    type: 'module',
    scripts: { test: 'node --test --test-concurrency=1' },
    dependencies: { greeter: `file:vendor/greeter-${version}` },
    ...more,
  }),
});

/** Each version has its code in another file. Installing the second writes `marker`, if it can. */
export function greeterProject(marker: string): Files {
  const version = (number: number, file: string, scripts = {}) => ({
    [`vendor/greeter-${number}/package.json`]: JSON.stringify({
      name: 'greeter',
      version: `${number}.0.0`,
      type: 'module',
      scripts,
    }),
    [`vendor/greeter-${number}/${file}`]: "export const greet = () => 'hi';\n",
  });
  return {
    ...manifest(1),
    ...version(1, 'old.js'),
    ...version(2, 'new.js', { postinstall: `touch ${marker} || true` }),
    ...version(3, 'newest.js'),
    ...config('setup: npm install --offline --no-package-lock --no-audit\nloops: { mend-updates: { deliver: push } }'),
    '.gitignore': 'node_modules\n',
    'src/greet.js': "export { greet } from 'greeter/old.js';\n",
    'test/greet.test.js': testFile(
      'greets',
      "assert.equal(greet(), 'hi');",
      "import { greet } from '../src/greet.js';\n",
    ),
  };
}

/** Makes the branch anew from main, as a bot does. */
export function pushUpdate({ machine, dir, repo }: World, changes: Files, branch = BOT_BRANCH) {
  machine.git(dir, 'switch', '--quiet', '--force-create', branch, 'main');
  const sha = machine.commit(dir, changes, 'Bump greeter');
  repo.push(dir, branch);
  machine.git(dir, 'switch', '--quiet', 'main');
  return sha;
}
