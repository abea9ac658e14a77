import { describe, expect, test } from 'vitest';
import { canWrite, getDefaultBranch, isProtected, readFile } from '../../src/github/repository.ts';
import { dispatchWorkflow, getWorkflowState } from '../../src/github/workflow.ts';
import { rateLimit } from '../support/github/faults.ts';
import { useGitRig, useRig } from './rig.ts';

const files = { '.github/workflows/leash.yml': 'on: { workflow_dispatch: { inputs: { request: {} } } }' };

describe('a repository', () => {
  test('gives a file at a ref, and tells a missing file from a missing ref', async () => {
    const { github, repo } = await useGitRig();
    expect(await readFile(github, 'a.txt', 'main')).toBe('one\n');
    expect(await readFile(github, 'a.txt', repo.sha('fix') ?? '')).toBe('two\n');
    expect(await readFile(github, '.github/leash.yml', 'main')).toBeNull();
    await expect(readFile(github, 'a.txt', 'gone')).rejects.toThrow('No commit found for the ref gone');
  });

  test('gives text without its byte order mark, and refuses a file over 1 MB', async () => {
    const { github } = await useRig({ files: { 'dir/é #1.yml': '\ufeffcafé: 1', big: 'x'.repeat(2 ** 20 + 1) } });
    expect(await readFile(github, 'dir/é #1.yml', 'main')).toBe('café: 1');
    await expect(readFile(github, 'big', 'main')).rejects.toThrow('big is over 1 MB');
  });

  test('names its default branch and its protected ones', async () => {
    const { github, repo } = await useRig({ defaultBranch: 'trunk', protectedBranches: ['release/1'] });
    repo.openPull({ head: 'release/1' });
    expect(await getDefaultBranch(github)).toBe('trunk');
    expect([await isProtected(github, 'release/1'), await isProtected(github, 'trunk')]).toEqual([true, false]);
    await expect(isProtected(github, 'gone')).rejects.toMatchObject({ status: 404 });
  });

  test('counts only writers as writers, and nobody when the question fails', async () => {
    const { github, fake, repo } = await useRig({ public: true });
    const roles = ['admin', 'maintain', 'write', 'triage', 'read'] as const;
    for (const role of roles) repo.setPermission(role, role);
    const allowed = await Promise.all([...roles, 'stranger'].map((login) => canWrite(github, login)));
    expect(allowed).toEqual([true, true, true, false, false, false]);
    fake.fail(/permission$/, { status: 403 });
    expect(await canWrite(github, 'admin')).toBe(false);
  });
});

describe('the workflow', () => {
  test.each([
    [{ files }, 'active'],
    [{ files, workflowState: 'disabled_inactivity' }, 'inactive'],
    [{ files, workflowState: 'disabled_manually' }, 'disabled'],
    [{}, 'missing'],
  ] as const)('has a state (%#)', async (options, state) => {
    expect(await getWorkflowState((await useRig(options)).github)).toBe(state);
  });

  test('is dispatched on github.com and on servers that name no run', async () => {
    const { github, fake, repo } = await useRig({ files });
    const heard: unknown[] = [];
    fake.onDispatch = ({ inputs }) => heard.push(inputs.request);
    const url = await dispatchWorkflow(github, 'main', { request: 'first' });
    expect(url).toBe(`${repo.url}/actions/runs/${repo.dispatches[0]?.runId}`);
    repo.settings.returnsRunDetails = false;
    expect(await dispatchWorkflow(github, 'main', { request: 'second' })).toBeNull();
    fake.fail(/dispatches/, { status: 422, message: '"return_run_details" is not a permitted key.' });
    expect(await dispatchWorkflow(github, 'main', { request: 'third' })).toBeNull();
    expect(heard).toEqual(['first', 'second', 'third']);
  });

  test('is never dispatched twice, nor with an input it does not declare', async () => {
    const { github, fake, repo } = await useRig({ files });
    fake.fail(/dispatches/, { after: true });
    await expect(dispatchWorkflow(github, 'main', {})).rejects.toMatchObject({ status: 502 });
    await expect(dispatchWorkflow(github, 'main', { other: '' })).rejects.toThrow(
      'Unexpected inputs provided: ["other"]',
    );
    expect(repo.dispatches).toHaveLength(1);
  });
});

describe('a read', () => {
  test.each([
    ['a 502', { status: 502 }],
    ['a secondary rate limit', rateLimit('secondary', 0.01)],
    ['a primary rate limit that has just lifted', rateLimit('primary', -1)],
  ] as const)('is tried again after %s', async (_, fault) => {
    const { github, fake } = await useRig();
    fake.fail(/^GET/, fault);
    expect(await getDefaultBranch(github)).toBe('main');
    expect(fake.requests.map(({ status }) => status)).toEqual([fault.status, 200]);
  });

  test.each([
    [rateLimit('primary', 3600), 1, /rate limit; try again after 20\d\d-/],
    [{ ...rateLimit('secondary', 600), status: 429 }, 1, /rate limit; try again in a few minutes/],
    [rateLimit('secondary', 0.01), 3, /rate limit/],
  ])('gives up on a rate limit that lasts (%#)', async (fault, requests, message) => {
    const { github, fake } = await useRig();
    fake.fail(/^GET/, { ...fault, times: 99 });
    await expect(getDefaultBranch(github)).rejects.toThrow(message);
    expect(fake.requests).toHaveLength(requests);
  });

  test('says what is wrong with the token', async () => {
    const { as, fake } = await useRig();
    await expect(getDefaultBranch(as(fake.token({ expiresAt: 0 })))).rejects.toThrow('wrong or has expired');
    const stranger = as(fake.token({ kind: 'user', login: 'stranger' }));
    await expect(getDefaultBranch(stranger)).rejects.toThrow('that the token can see the repository');
  });
});

test.each([
  ['a broken connection', { status: 'drop' }, {}, 'other side closed'],
  ['a reply that stalls half-way', { status: 'hang' }, { timeoutMs: 200 }, 'timeout'],
  ['a sign-in page', { status: 200, headers: { 'content-type': 'text/html' } }, {}, 'a web page came back'],
] as const)('%s is no answer, and has no status', async (_, fault, waits, cause) => {
  const { as, fake } = await useRig({ files });
  fake.fail(/dispatches/, fault);
  await expect(dispatchWorkflow(as(fake.tokens.actions, waits), 'main', {})).rejects.toMatchObject({
    status: null,
    message: expect.stringMatching(`no answer from GitHub .*${cause}.* Check the network and GITHUB_API_URL`),
  });
});

test('a token works with its last newline, and is refused unquoted if broken across lines', async () => {
  const { as, fake } = await useRig();
  expect(await getDefaultBranch(as(`${fake.tokens.actions}\r\n`))).toBe('main');
  expect(() => as('ghp_first\nsecond')).toThrow(/^The GitHub token is empty, or has a space[^_]*$/);
});
