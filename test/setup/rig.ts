import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { type InitOptions, init } from '../../src/setup/init.ts';
import { useMachine } from '../support/fixtures.ts';
import { type Files, ROOT, writeFiles } from '../support/machine.ts';

export const CONFIG = '.github/leash.yml';
export const WORKFLOW = '.github/workflows/leash.yml';
export const REQUIRED_CHECK = '.github/workflows/leash-test.yml';
export const VENDORED = '.github/actions/leash';

export const NODE_PROJECT = {
  'package.json': '{ "type": "module", "scripts": { "test": "node --test" } }',
  'sum.test.js': "import test from 'node:test';\ntest('adds', () => {});\ntest('subtracts', () => {});\n",
};

export const EVERY_TRIGGER = `
loops:
  fix-tests:
    on: { every: 6h, comment: [loop-fix, /Repair], ci-failure: true, review: true }
  triage:
    on: { pull-request: true }
  upgrade:
    on: { cron: ['17 5 * * 1-5', '* 3 L * *', '0 9 * jan sun'], timezone: Europe/Berlin }
    limits: { time: 2h }
  feedback:
    on: { webhook: [slack, "it's: odd"] }
  maintain:
    on: { every: auto, webhook: true }
`;

/** A repository, and an installed Leash with the real action.yml and a token bundle. */
export function useProject(files: Files = NODE_PROJECT, machine = useMachine()) {
  const dir = machine.repository(files);
  const packageRoot = machine.folder('leash');
  writeFiles(packageRoot, {
    'package.json': '{ "version": "1.4.0" }',
    'action.yml': readFileSync(join(ROOT, 'action.yml'), 'utf8'),
    'dist/action.js': '// action\n',
    'dist/post.js': '// post\n',
    'leash.schema.json': '{}\n',
  });
  const read = (path: string) => readFileSync(join(dir, path), 'utf8');
  return {
    machine,
    dir,
    packageRoot,
    read,
    write: (more: Files) => writeFiles(dir, more),
    workflow: () => parse(read(WORKFLOW)),
    init: (options: Partial<InitOptions> = {}) => init({ cwd: dir, env: machine.env, packageRoot, ...options }),
  };
}
