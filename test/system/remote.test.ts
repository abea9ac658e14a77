// Real git against a server that fails.
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { hostOf } from '../../src/run/host.ts';
import { readState, updateState } from '../../src/state/store.ts';
import { RemoteError } from '../../src/system/remote-faults.ts';
import { Repository } from '../../src/system/repository.ts';
import { useMachine } from '../support/fixtures.ts';
import { startGitHub } from '../support/github/server.ts';

const REF = 'refs/heads/leash/fix';
const PUSH = /^POST .*receive-pack$/;
const ANY = /./;

async function useRemote({ token = (github) => github.tokens.actions, ...settings } = {}) {
  const machine = useMachine();
  const dir = machine.repository({ a: 'a' });
  const github = await startGitHub({ root: machine.folder('github') });
  onTestFinished(() => github.close());
  const repo = github.createRepository({ from: dir, ...settings });
  machine.git(dir, 'remote', 'add', 'origin', repo.cloneUrl);
  const commit = machine.commit(dir, { a: 'b' });
  const notes: string[] = [];
  const interruption = new AbortController();
  const env = { ...machine.env, ...github.env(repo, token(github)) };
  const { repository } = hostOf(await Repository.open(dir, env), {
    env,
    signal: interruption.signal,
    progress: { phase() {}, note: (text) => notes.push(text) },
  });
  const push = () => repository.compareAndSwap(REF, null, commit);
  const head = () => machine.git(repo.gitDir, 'rev-parse', REF);
  return { machine, dir, github, repo, repository, commit, notes, interruption, push, head };
}

describe.each([
  [503, 'server'],
  [429, 'server'],
  ['drop', 'network'],
])('a remote that answers %s', (status, fault) => {
  test('for a while is pushed to, listed and fetched from', async () => {
    const { machine, github, repo, repository, commit, notes, push, head } = await useRemote();
    github.fail(PUSH, { status, times: 2 });
    expect([await push(), head()]).toEqual(['pushed', commit]);
    expect(notes[0]).toBe(`Git met a ${fault} error on the remote. Waiting to try again.`);

    github.fail(ANY, { status, times: 3 });
    expect((await repository.listRemote([REF])).refs.get(REF)).toBe(commit);

    const other = await Repository.create(machine.folder('other'), repo.cloneUrl, repository.env);
    github.fail(ANY, { status, times: 3 });
    await other.fetch([commit]);
    expect(await other.resolve(commit)).toBe(commit);
  });

  test('for good is named as the cause', async () => {
    const { github, notes, push } = await useRemote();
    github.fail(ANY, { status, times: Infinity });
    await expect(push()).rejects.toMatchObject({ fault, message: expect.not.stringContaining('contents: write') });
    expect(notes).toHaveLength(5);
  });
});

test.each([0, 1])('state whose push lost only its answer is written once, if %i checks fail too', async (times) => {
  const { github, repository } = await useRemote();
  github.fail(PUSH, { status: 502, after: true });
  await updateState(repository, ({ events }) => {
    events.push({ key: `${events.length}`, at: new Date().toISOString() });
    github.fail(/^POST .*upload-pack$/, { times });
  });
  expect((await readState(repository)).events).toHaveLength(1);
  expect(github.requests.filter(({ line }) => PUSH.test(line))).toHaveLength(1);
});

test.each([
  ['permission', { token: (github) => github.tokens.readOnly }, 'contents: write'],
  ['authentication', { token: () => 'expired' }, 'has not expired'],
  ['rule', { protectedBranches: ['leash/fix'] }, 'protected branch hook declined'],
])('a refusal for %s is final', async (fault, settings, said) => {
  const { push, notes } = await useRemote(settings);
  await expect(push()).rejects.toMatchObject({ fault, message: expect.stringContaining(said) });
  expect(notes).toEqual([]);
});

test('a ref that someone else has moved is left alone', async () => {
  const { machine, repo, dir, commit, push, head } = await useRemote();
  repo.push(dir, `${machine.git(dir, 'rev-parse', 'HEAD~')}:${REF}`);
  expect(await push()).toBe('moved');
  expect(head()).not.toBe(commit);
});

test('a ref that the server has locked is waited for', async () => {
  const { repo, repository, commit } = await useRemote();
  const lock = join(repo.gitDir, 'refs/heads/busy.lock');
  writeFileSync(lock, '');
  const unlocking = repository.withRetryListener(() => {
    rmSync(lock);
    return true;
  });
  expect(await unlocking.compareAndSwap('refs/heads/busy', null, commit)).toBe('pushed');
});

test('after Ctrl-C nothing is waited for', async () => {
  const { github, repository, interruption } = await useRemote();
  github.fail(ANY, { status: 503 });
  interruption.abort();
  await expect(repository.listRemote([])).rejects.toMatchObject({ fault: 'server' });
});

test.each([
  ['[remote rejected] (Internal Server Error)', 'server'],
  ['[remote rejected] (failure)\nremote: fatal error in commit_refs', 'server'],
  ['[remote rejected] (push declined due to repository rule violations)', 'rule'],
  ['[remote rejected] (pre-receive hook declined)\nremote: lint: Connection timed out', 'rule'],
  ['[remote rejected] (permission denied)', 'permission'],
  ['ERROR: Permission to a/b.git denied to deploy key', 'permission'],
  ['git@host: Permission denied (publickey).\nfatal: Could not read from remote repository.', 'authentication'],
  ['ssh: connect to host host port 22: Connection refused', 'network'],
  ["fatal: unable to access 'https://host/': Could not resolve host: host", 'network'],
  ["fatal: unable to access 'https://host/': SSL certificate problem: self-signed certificate", 'trust'],
  ["fatal: unable to access 'https://host/a/certificates/': Could not resolve host: host", 'network'],
  ["fatal: repository 'https://host/a/b/' not found", 'address'],
  ['error: RPC failed; HTTP 413 curl 22\nfatal: the remote end hung up unexpectedly', 'request'],
  ['fatal: bad object', 'unknown'],
])('%j is a fault of the kind %s', (gitSays, fault) => {
  expect(new RemoteError('push', gitSays).fault).toBe(fault);
});
