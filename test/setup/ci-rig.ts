import { stringify } from 'yaml';
import { readCi } from '../../src/setup/ci/read.ts';
import { useMachine } from '../support/fixtures.ts';
import { writeFiles } from '../support/machine.ts';

export const CI = '.github/workflows/ci.yml';
export const INSTALL = 'npm ci --no-audit --no-fund';

export const expr = (code) => `\${{ ${code} }}`;

/** A step that is given as text is a `run` step. */
export function job(steps, settings = {}) {
  return {
    'runs-on': 'ubuntu-latest',
    ...settings,
    steps: steps.map((step) => (typeof step === 'string' ? { run: step } : step)),
  };
}

export function workflow(jobs, settings = {}) {
  return stringify({ on: ['push', 'pull_request'], ...settings, jobs });
}

export function jestProject(scripts = {}, dir = '') {
  const manifest = {
    scripts: { test: 'jest', build: 'tsc', lint: 'eslint .', ...scripts },
    devDependencies: { jest: '30' },
  };
  return { [`${dir}package.json`]: JSON.stringify(manifest), [`${dir}package-lock.json`]: '{}' };
}

/** The settings that are read from the files, with `job` and with `leftOut` as reasons by what was left out. */
export async function read(files) {
  const dir = useMachine().folder('project');
  writeFiles(dir, files);
  const { found, leftOut } = await readCi(dir);
  return {
    ...found?.settings,
    job: found?.job,
    leftOut: Object.fromEntries(leftOut.map(({ what, why }) => [what, why])),
  };
}

export function readJob(steps, settings = {}, files = jestProject()) {
  return read({ ...files, [CI]: workflow({ test: job(steps, settings) }) });
}
