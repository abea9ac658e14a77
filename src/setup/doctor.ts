// `leash doctor`: checks a set-up, and changes nothing in it.
import type { Config } from '../config/config.ts';
import { findConfigIn } from '../config/load.ts';
import { parseConfig } from '../recipes/index.ts';
import { type Progress, silent } from '../report/progress.ts';
import { openHost } from '../run/host.ts';
import { detectProject } from '../runners/project.ts';
import { redactor, secretsIn } from '../system/redact.ts';
import type { Environment } from '../system/workspace.ts';
import { checkCi } from './checks/ci.ts';
import { type Diagnostic, fail, ok } from './checks/diagnostic.ts';
import { checkClaude, checkCredentials, checkGit, checkSandbox } from './checks/machine.ts';
import { checkForLacking } from './checks/project-checks.ts';
import { checkTests } from './checks/tests.ts';
import { checkEnabled, checkWorkflow } from './checks/workflow.ts';

export interface DoctorOptions {
  cwd: string;
  env: Environment;
  signal: AbortSignal;
  progress?: Progress;
}

/** A name comes more than once where there are several suites, or several things to say of the workflow. */
export type DoctorCheck = Diagnostic & { name: keyof typeof REMEDIES };

export interface DoctorResult {
  /** False if any check failed. */
  ok: boolean;
  checks: DoctorCheck[];
}

/** For a check that ends in an error. */
const REMEDIES = {
  git: 'Run Leash in a clone in which `git fetch origin` works.',
  config: 'Fix the config: the checks that depend on it were left out.',
  claude: 'Install Claude Code again.',
  credentials: 'Fix that variable, or unset it.',
  sandbox: 'Install bubblewrap again.',
  workflow: 'Fix that, and run `leash init`.',
  ci: 'Check the files in .github/workflows.',
  github: 'Check GITHUB_TOKEN and GITHUB_API_URL.',
  tests: 'Make `setup` and `tests` in the config work on a fresh clone.',
  checks: 'Make `checks` in the config work on a fresh clone.',
};

export async function doctor({ cwd, env, signal, progress = silent }: DoctorOptions): Promise<DoctorResult> {
  const checks: DoctorCheck[] = [];
  const redact = redactor(secretsIn(env));
  const add = (name: DoctorCheck['name'], diagnostics: Diagnostic | Diagnostic[]): void => {
    checks.push(
      ...[diagnostics].flat().map((diagnostic) => ({ name, ...diagnostic, message: redact(diagnostic.message) })),
    );
  };
  const attempt = async <T>(name: DoctorCheck['name'], action: () => T | Promise<T>): Promise<T | null> => {
    try {
      signal.throwIfAborted();
      return await action();
    } catch (error) {
      signal.throwIfAborted();
      add(name, fail(error, REMEDIES[name]));
      return null;
    }
  };
  const check = (
    name: DoctorCheck['name'],
    find: () => Diagnostic | Promise<Diagnostic | Diagnostic[]>,
  ): Promise<unknown> => attempt(name, async () => add(name, await find()));

  const host = await attempt('git', () => openHost(cwd, { env, signal, progress }));
  if (host) await check('git', () => checkGit(host.repository));
  const loaded = host && (await attempt('config', () => loadConfig(host.repository.root)));
  if (loaded) add('config', loaded.diagnostic);
  await check('claude', () => checkClaude(env));
  await check('credentials', () => checkCredentials(env));
  if (host && loaded) {
    const { config } = loaded;
    await check('sandbox', () => checkSandbox(config.sandbox, env));
    // The check of the tests says why, if the project cannot be detected.
    const project = await detectProject(host.repository.root, config).catch(() => ({ setup: [], suites: [] }));
    await check('workflow', () => checkWorkflow({ host, config, suites: project.suites }, new Date()));
    await check('ci', () => checkCi(host.repository.root, config, project));
    // The check of git says so, if there is no remote to ask.
    if (host.repository.originUrl !== null) await check('github', () => checkEnabled(host));
    progress.phase('Running the tests on a fresh checkout');
    const tried = await attempt('tests', () => checkTests({ host, config }));
    add('tests', tried?.tests ?? []);
    add('checks', tried?.checks ?? []);
    await check('checks', () => checkForLacking(host.repository.root, config, project));
  }
  return { ok: checks.every(({ status }) => status !== 'fail'), checks };
}

async function loadConfig(root: string): Promise<{ config: Config; diagnostic: Diagnostic }> {
  const source = await findConfigIn(root);
  const config = parseConfig(source);
  const origin = source.text === '' ? 'The defaults apply' : `${source.path} is valid`;
  const loops = config.loops.map(({ name }) => name).join(', ') || 'none';
  return { config, diagnostic: ok(`${origin}. Loops: ${loops}.`) };
}
