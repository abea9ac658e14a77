// Runs a workflow under `act`, without Docker, in a network namespace that reaches only the test's own servers.
// act ignores `permissions`, `concurrency` and `types`, so every job has the same token.
import { once } from 'node:events';
import { cpSync, mkdirSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { basename, delimiter, join, resolve } from 'node:path';
import { pipeline } from 'node:stream';
import { execa } from 'execa';
import { type Machine, ROOT, toolchain } from './machine.ts';

export interface ActOptions {
  /** A git repository. Its HEAD is `github.sha`; the jobs get their files from the fake GitHub. */
  dir: string;
  event: string;
  payload?: Record<string, unknown>;
  /** The workflow's file, relative to `dir`. */
  workflow?: string;
  secrets?: Record<string, string>;
  vars?: Record<string, string>;
  /** For every step. GITHUB_TOKEN is taken out and becomes the secret of that name, as it is on GitHub. */
  env?: Record<string, string>;
  /** Loopback ports that the jobs may reach, besides those of the URLs in `env`. */
  ports?: number[];
  /** The folder with the action.yml and dist/ that stand for `OWNER/leash@REF`. */
  leash?: string;
}

const STAND_INS = join(ROOT, 'test/support/github/actions');
const TIMEOUT_MS = 170_000;
// Left alone, act reads files of the user's, looks for Docker and serves on an outside address.
const CONTAINED = `
  --platform ubuntu-latest=-self-hosted --container-daemon-socket - --action-offline-mode --no-skip-checkout
  --no-cache-server --cache-server-addr 127.0.0.1 --artifact-server-addr 127.0.0.1
  --secret-file /dev/null --env-file /dev/null --var-file /dev/null --input-file /dev/null`
  .trim()
  .split(/\s+/);

let lastRunId = 0;

const flags = (flag: string, values: Record<string, string>) =>
  Object.entries(values).flatMap(([name, value]) => [flag, `${name}=${value}`]);

/** The folder for each action that the workflow uses, whatever ref it is pinned to. */
function standIns(workflow: string, leash: string, scratch: string) {
  const folderOf = (action: string) => {
    if (/^actions\/(checkout|create-github-app-token|setup-node|(up|down)load-artifact)$/.test(action)) {
      return join(STAND_INS, action.slice('actions/'.length));
    }
    if (!action.endsWith('leash')) throw new Error(`There is no stand-in for ${action}.`);
    // Only what a release has to run from, with no node_modules to fall back on.
    for (const path of ['action.yml', 'dist'])
      cpSync(join(leash, path), join(scratch, 'leash', path), { recursive: true });
    return join(scratch, 'leash');
  };
  const used = readFileSync(workflow, 'utf8').matchAll(/^[^#\n]*\buses: *['"]?([\w-]+\/[\w.-]+)@([\w.-]+)/gm);
  return Object.fromEntries([...used].map(([, action = '', ref]) => [`${action}@${ref}`, folderOf(action)]));
}

/** Unix sockets cross network namespaces, where ports do not. */
async function forward(port: number, sockets: string) {
  const server = createServer({ allowHalfOpen: true }, (client) =>
    pipeline(client, connect({ port, host: '127.0.0.1', allowHalfOpen: true }), client, () => {}),
  );
  await once(server.listen(join(sockets, String(port))), 'listening');
  return server;
}

/** `artifacts` is a folder that holds one folder for each uploaded artifact. */
export async function act(machine: Machine, options: ActOptions) {
  const { dir, event, payload = {}, secrets, vars = {}, ports = [], leash = ROOT } = options;
  // Without a token, act would ask the `gh` command for the user's own.
  const { GITHUB_TOKEN = 'made-up-token', ...env } = options.env ?? {};
  const workflow = resolve(dir, options.workflow ?? '.github/workflows/leash.yml');
  const scratch = mkdtempSync(join(machine.root, 'act-'));
  const [sockets, artifacts] = [join(scratch, 'ports'), join(scratch, 'artifacts')];
  for (const folder of [sockets, artifacts]) mkdirSync(folder);
  writeFileSync(join(scratch, 'event.json'), JSON.stringify(payload));

  // act 0.2.87 does not know `cache-mode` and will not read a file that has it. It serves no cache here anyway.
  const known = join(scratch, basename(workflow));
  writeFileSync(known, readFileSync(workflow, 'utf8').replace(/^ *cache-mode: none\n/gm, ''));

  // act looks for a review's pull request number in the wrong place.
  const pull = payload.pull_request as { number: number } | undefined;
  const run = { GITHUB_RUN_ID: String(++lastRunId), ...(pull && { GITHUB_REF: `refs/pull/${pull.number}/merge` }) };

  const command = [
    ...[join(toolchain('main'), 'act'), event, ...CONTAINED],
    ...['--workflows', known, '--eventpath', join(scratch, 'event.json')],
    ...['--action-cache-path', join(scratch, 'jobs')],
    ...['--actor', (payload.sender as { login: string } | undefined)?.login ?? 'maintainer'],
    ...flags('--secret', { GITHUB_TOKEN, ...secrets }),
    ...flags('--var', vars),
    ...flags('--env', { ...run, STAND_IN_ARTIFACTS: artifacts, ...env }),
    ...flags('--local-repository', standIns(workflow, leash, scratch)),
  ];
  const namespace = ['--net', ...(process.getuid?.() === 0 ? [] : ['--map-root-user'])];
  const named = Object.values(env).flatMap((value) => /^http:\/\/127\.0\.0\.1:(\d+)/.exec(value)?.[1] ?? []);
  const servers = await Promise.all(
    [...new Set([...ports, ...named.map(Number)])].map((port) => forward(port, sockets)),
  );
  try {
    const inside = [process.execPath, join(STAND_INS, 'inside-namespace.mjs'), sockets, ...command];
    const result = await execa('unshare', [...namespace, ...inside], {
      cwd: dir,
      env: {
        ...machine.env,
        PATH: [toolchain('node24'), machine.env.PATH].join(delimiter),
        ACT_DISABLE_VERSION_CHECK: '1',
        DOCKER_HOST: `unix://${join(scratch, 'none.sock')}`,
      },
      extendEnv: false,
      stdin: 'ignore',
      all: true,
      timeout: TIMEOUT_MS,
      reject: false,
    });
    if (result.exitCode === undefined) throw new Error(`act did not finish: ${result.message}`);
    return { exitCode: result.exitCode, output: result.all, artifacts };
  } finally {
    for (const server of servers) server.close();
  }
}
