import { existsSync } from 'node:fs';
import { delimiter, isAbsolute, join } from 'node:path';
import { execa } from 'execa';
import type { Environment } from './workspace.ts';

export type BubblewrapStatus = { program: string } | { problem: string };

/** What every sandbox starts from: the machine read-only, with its own processes and devices and no privileges. */
export const BASE_ARGUMENTS = [
  ['--unshare-user-try', '--unshare-pid', '--unshare-ipc'],
  ['--cap-drop', 'ALL'],
  ['--ro-bind', '/', '/'],
  ['--dev', '/dev'],
  ['--proc', '/proc'],
  // Root needs no capability to change the kernel's settings.
  ['--ro-bind', '/proc/sys', '/proc/sys'],
].flat();

const PROBE_TIMEOUT_MS = 20_000;
const INSTALL_TIMEOUT_MS = 120_000;

/** Finds bwrap on PATH and tries it: containers and AppArmor often forbid what it needs. */
export async function probeBubblewrap(env: Environment, signal?: AbortSignal): Promise<BubblewrapStatus> {
  const program = locate(env, 'bwrap');
  if (!program) return { problem: 'bwrap is not on PATH' };
  const options = { env: {}, extendEnv: false, reject: false, timeout: PROBE_TIMEOUT_MS, cancelSignal: signal };
  const { failed, stderr, shortMessage } = await execa(program, [...BASE_ARGUMENTS, '/bin/sh', '-c', ':'], options);
  return failed ? { problem: stderr || `${shortMessage}` } : { program };
}

/**
 * Makes bubblewrap work on a GitHub-hosted Linux runner, which is thrown away after the job, and changes no other
 * machine. Returns whether bubblewrap works afterwards.
 */
export async function setUpBubblewrap(
  env: Environment,
  progress?: (message: string) => void,
  signal?: AbortSignal,
): Promise<BubblewrapStatus> {
  const before = await probeBubblewrap(env, signal);
  if ('program' in before || env.RUNNER_ENVIRONMENT !== 'github-hosted' || process.platform !== 'linux') return before;

  const sudo = async (...args: string[]): Promise<boolean> => {
    const { failed, stderr, shortMessage } = await execa('sudo', ['-n', ...args], {
      env: { PATH: env.PATH },
      extendEnv: false,
      stdin: 'ignore',
      reject: false,
      timeout: INSTALL_TIMEOUT_MS,
      cancelSignal: signal,
    });
    if (failed) progress?.(`sudo ${args.join(' ')} failed: ${stderr || shortMessage}`);
    return !failed;
  };
  if (!locate(env, 'bwrap')) {
    progress?.('Installing bubblewrap');
    const install = (): Promise<boolean> =>
      sudo('apt-get', 'install', '--yes', '--no-install-recommends', 'bubblewrap');
    // The image's package lists are usually fresh enough, and updating them is slow.
    if (!(await install()) && (await sudo('apt-get', 'update'))) await install();
    const installed = await probeBubblewrap(env, signal);
    if ('program' in installed || !locate(env, 'bwrap')) return installed;
  }
  progress?.('Letting bubblewrap create user namespaces');
  await sudo('sysctl', '-w', 'kernel.apparmor_restrict_unprivileged_userns=0');
  return probeBubblewrap(env, signal);
}

export function locate({ PATH = '' }: Environment, program: string): string | undefined {
  // A relative entry would find a program in the repository under test.
  const folders = PATH.split(delimiter).filter(isAbsolute);
  return folders.map((folder) => join(folder, program)).find((path) => existsSync(path));
}
