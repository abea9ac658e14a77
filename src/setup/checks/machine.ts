// What Leash needs of this machine. Nothing here installs anything or makes a model request.
import { findModelAccess } from '../../agent/access.ts';
import { inspectClaude, PINNED_VERSION } from '../../agent/claude.ts';
import { probeBubblewrap } from '../../system/bubblewrap.ts';
import { messageOf } from '../../system/errors.ts';
import type { Repository } from '../../system/repository.ts';
import type { SandboxMode } from '../../system/supervisor.ts';
import type { Environment } from '../../system/workspace.ts';
import { type Diagnostic, fail, ok, warn } from './diagnostic.ts';

/** The first with `git apply --allow-empty`. */
const OLDEST_GIT = '2.35';
const CREDENTIAL = /^(ANTHROPIC_(API_KEY|AUTH_TOKEN)|CLAUDE_CODE_OAUTH_TOKEN)$/;

function isOlder(version: string, than: string): boolean {
  return version.localeCompare(than, 'en', { numeric: true }) < 0;
}

export async function checkGit(repository: Repository): Promise<Diagnostic> {
  const version = /\d[\d.]*\d/.exec(await repository.git.text(['version']))?.[0] ?? '';
  if (isOlder(version, OLDEST_GIT)) return fail(`git ${version} is too old.`, `Install git ${OLDEST_GIT} or later.`);
  if ((await repository.resolve('HEAD')) === null) {
    return fail('The repository has no commit yet.', 'Commit your files: Leash works on commits.');
  }
  if (repository.originUrl === null) {
    const message = 'There is no remote "origin", so state and proposals stay in this clone.';
    return warn(message, 'Add one with `git remote add origin URL`.');
  }
  const { defaultBranch } = await repository.withoutRetries().listRemote([]);
  if (defaultBranch === null) return warn('"origin" has no default branch yet.', 'Push your main branch.');
  return ok(`git ${version} reaches "origin", whose default branch is ${defaultBranch}.`);
}

export async function checkClaude(env: Environment): Promise<Diagnostic> {
  const found = await inspectClaude(env);
  if (!found) {
    return ok(`Claude Code is not on PATH. Leash installs ${PINNED_VERSION} with npm when it is first needed.`);
  }
  const remedy = `Update it, or take it off PATH so that Leash installs ${PINNED_VERSION}.`;
  if (found.version === null) return fail(`${found.path} does not tell its version.`, remedy);
  const message = `Claude Code ${found.version} is at ${found.path}.`;
  return isOlder(found.version, PINNED_VERSION)
    ? warn(`${message} Leash is tested with ${PINNED_VERSION}.`, remedy)
    : ok(message);
}

export function checkCredentials(env: Environment): Diagnostic {
  try {
    return ok(`${findModelAccess(env).variable} is set. It was not tried.`);
  } catch (error) {
    if (Object.entries(env).some(([name, value]) => CREDENTIAL.test(name) && value?.trim())) throw error;
    return warn(
      messageOf(error),
      "Set one to fix tests from this machine. Triage needs none, and Actions uses the repository's secret.",
    );
  }
}

export async function checkSandbox(mode: SandboxMode, env: Environment): Promise<Diagnostic> {
  if (mode === 'off') {
    return warn('The sandbox is off: the agent can read whatever you can.', 'Set `sandbox: required`.');
  }
  const probe = await probeBubblewrap(env);
  if ('program' in probe) return ok(`bubblewrap works (${probe.program}).`);
  const effect = mode === 'required' ? 'the agent will not start' : 'the agent runs without isolation';
  const message = `bubblewrap does not work here (${probe.problem}), so on this machine ${effect}. On GitHub's runners Leash sets it up.`;
  if (process.platform !== 'linux') {
    return warn(message, 'Leave fixing to Actions or a Linux machine, or accept the risk with `sandbox: auto`.');
  }
  const remedy =
    'Run `sudo apt-get install bubblewrap` and, on Ubuntu 24.04, `sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0`.';
  return mode === 'required' ? fail(message, remedy) : warn(message, remedy);
}
