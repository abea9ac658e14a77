// Git's smart HTTP protocol, served by the real `git upload-pack` and `receive-pack` behind GitHub's rules for pushing.
import { execFile } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import type { Reply } from './call.ts';
import { Refusal } from './records.ts';
import type { FakeRepository } from './repository.ts';
import { BareStorage, GIT_ENV } from './storage.ts';
import { allows, canSee, type Grant } from './tokens.ts';

const UPDATE_HOOK = `#!/bin/sh
refuse() { echo "refused $ref $1" >&2; exit 1; }
ref=$1
case $ref in refs/pull/*) refuse 'deny updating a hidden ref' ;; esac
case " $PROTECTED " in *" $ref "*) refuse 'protected branch hook declined' ;; esac
case $3 in *[!0]*) ;; *) exit 0 ;; esac
case "$REQUIRES_SIGNATURES $ref" in 'true refs/heads/'*)
  for commit in $(git rev-list "$3" --not --branches); do
    git cat-file commit "$commit" | grep -q '^gpgsig ' ||
      refuse 'push declined due to repository rule violations: Commits must have verified signatures.'
  done ;;
esac
[ "$MAY_EDIT_WORKFLOWS" = true ] && exit 0
file=$(git log --format= --name-only "$3" --not --all -- .github/workflows | head -n 1)
[ -z "$file" ] || refuse "refusing to allow a GitHub App to create or update workflow \\\`$file\\\` without \\\`workflows\\\` permission"
`;

/** A bare repository with the branches and tags of `source`, and the name of its current branch. */
export function createBare(dir: string, source: string) {
  const storage = new BareStorage(dir);
  storage.git('clone', '--quiet', '--bare', '--template=', '--config=receive.autogc=false', source, dir);
  mkdirSync(join(dir, 'http-hooks'));
  writeFileSync(join(dir, 'http-hooks/update'), UPDATE_HOOK, { mode: 0o755 });
  return { storage, branch: storage.git('symbolic-ref', '--short', 'HEAD') };
}

function authorize(repo: FakeRepository | undefined, grant: Grant | null, isPush: boolean) {
  if (repo?.settings.public && !isPush) return repo;
  if (!grant) throw new Refusal(401, 'Authentication required');
  if (!repo || !canSee(grant, repo)) throw new Refusal(404, 'Repository not found.');
  if (allows(grant, repo, 'contents', isPush ? 'write' : 'read')) return repo;
  throw new Refusal(403, `Permission to ${repo.fullName}.git denied to ${grant.login}.`);
}

export interface GitRequest {
  request: IncomingMessage;
  url: URL;
  /** What follows the repository's name, such as `/info/refs`. */
  path: string;
  input: Buffer;
}

export async function serveGit(
  { request, url, path, input }: GitRequest,
  repository: FakeRepository | undefined,
  grant: Grant | null,
): Promise<Reply> {
  const isPush = url.href.endsWith('git-receive-pack');
  const repo = authorize(repository, grant, isPush);
  if (path === '/info/refs') repo.followBranches();
  const service = isPush ? 'receive-pack' : 'upload-pack';
  const settings = [
    `core.hooksPath=${join(repo.gitDir, 'http-hooks')}`,
    'uploadpack.allowAnySHA1InWant=true',
    'uploadpack.allowFilter=true',
  ].flatMap((setting) => ['-c', setting]);
  const env = {
    ...GIT_ENV,
    GIT_PROTOCOL: request.headers['git-protocol']?.toString(),
    PROTECTED: repo.settings.protectedBranches.map((branch) => `refs/heads/${branch}`).join(' '),
    REQUIRES_SIGNATURES: String(repo.settings.requiresSignatures),
    MAY_EDIT_WORKFLOWS: String(grant !== null && allows(grant, repo, 'workflows', 'write')),
  };
  const body = request.headers['content-encoding'] === 'gzip' ? gunzipSync(input) : input;
  const run = (...flags: string[]) => git([...settings, service, '--stateless-rpc', ...flags, repo.gitDir], env, body);
  const reply = (kind: string, text: string) => ({
    status: 200,
    headers: { 'content-type': `application/x-git-${service}-${kind}` },
    body: Buffer.from(text, 'latin1'),
  });

  if (path !== '/info/refs') {
    const result = await run();
    if (isPush) repo.followBranches();
    return reply('result', isPush ? withReasons(result) : result);
  }
  if (isPush || env.GIT_PROTOCOL !== 'version=2') {
    return reply('advertisement', `${packet(`# service=git-${service}\n`)}0000${await run('--advertise-refs')}`);
  }
  capabilities ||= await run('--advertise-refs');
  return reply('advertisement', capabilities);
}

/** Version 2 of the protocol starts with a list that is the same for every repository. */
let capabilities = '';

/** What git printed, even if it failed: its protocol carries its errors. execa would cost more than git itself. */
function git(args: string[], env: NodeJS.ProcessEnv, input: Buffer) {
  return new Promise<string>((resolve) => {
    const child = execFile('git', args, { env, encoding: 'buffer', maxBuffer: 2 ** 28 }, (_, stdout) =>
      resolve(stdout.toString('latin1')),
    );
    child.stdin?.on('error', () => {}).end(input);
  });
}

const packet = (text: string) => (text.length + 4).toString(16).padStart(4, '0') + text;

function packetsIn(stream: string): string[] {
  const length = Number.parseInt(stream.slice(0, 4), 16);
  return length > 0 ? [stream.slice(4, length), ...packetsIn(stream.slice(length))] : [];
}

/** A hook can only say "hook declined", with its reason on the side. GitHub puts the reason in the ref's own status. */
function withReasons(response: string) {
  if (!response.includes('hook declined')) return response;
  const band = (id: string) =>
    packetsIn(response)
      .flatMap((data) => (data.startsWith(id) ? [data.slice(1)] : []))
      .join('');
  const reasons = new Map([...band('\x02').matchAll(/^refused (\S+) (.*)$/gm)].map(([, ref, why]) => [ref, why]));
  const report = packetsIn(band('\x01')).map((line) =>
    packet(line.replace(/^ng (\S+) hook declined/, (_, ref) => `ng ${ref} ${reasons.get(ref)}`)),
  );
  return `${packet(`\x01${report.join('')}0000`)}0000`;
}
