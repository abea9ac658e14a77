import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { setUpBubblewrap } from '../../src/system/bubblewrap.ts';
import { shell } from '../../src/system/workspace.ts';
import { useMachine, useSupervisor } from '../support/fixtures.ts';
import { writeFiles } from '../support/machine.ts';
import { STRAYS, testSupervision, useWorkspace } from './supervision.ts';

function pretendPlatform(value) {
  const real = process.platform;
  Object.defineProperty(process, 'platform', { value });
  onTestFinished(() => void Object.defineProperty(process, 'platform', { value: real }));
}

describe('processes', () => {
  testSupervision('off');

  test('where there is no /proc, ps finds what a command left behind', async () => {
    const { workspace, left } = await useWorkspace();
    const real = process.platform;
    pretendPlatform('darwin');
    await workspace.run({ argv: shell(STRAYS) });
    pretendPlatform(real);
    expect(left()).toEqual([]);
  });

  test('more output than a string can hold, with no newline, is cut short', async () => {
    const { workspace } = await useWorkspace();
    const lengths = [];
    const argv = shell('head -c 600000000 /dev/zero; printf "\\nend"');
    const { output } = await workspace.run({ argv, onLine: (line) => lengths.push(line.length) });
    expect(lengths).toEqual([16 * 1024 * 1024, 3]);
    expect([output.length, output.slice(-4)]).toEqual([64 * 1024, '\nend']);
  });

  test('a listener that throws ends the command', async () => {
    const { workspace, left } = await useWorkspace();
    const run = workspace.run({ argv: shell('echo {; exec sleep 600'), onLine: (line) => JSON.parse(line) });
    await expect(run).rejects.toThrow(SyntaxError);
    expect(left()).toEqual([]);
  });

  test('a missing directory is named, and unread input is no error', async () => {
    const { workspace } = await useWorkspace();
    expect(await workspace.run({ argv: ['true'], cwd: 'gone' })).toMatchObject({
      code: 127,
      output: expect.stringContaining('/gone'),
    });
    expect((await workspace.run({ argv: ['true'], input: 'x'.repeat(5e6) })).code).toBe(0);
  });
});

describe('environment', () => {
  const WITHHELD = `ANTHROPIC_API_KEY ANTHROPIC_BASE_URL CLAUDE_CODE_OAUTH_TOKEN GITHUB_TOKEN GH_TOKEN INPUT_LOOP APP_ID
    PRIVATE_KEY WEBHOOK_SECRET GITHUB_ENV GITHUB_OUTPUT GITHUB_PATH GITHUB_STATE GITHUB_STEP_SUMMARY ACTIONS_CACHE_URL
    STATE_run GIT_DIR GIT_CONFIG_COUNT GIT_ASKPASS SSH_AUTH_SOCK NODE_TEST_CONTEXT AWS_SECRET_ACCESS_KEY PGPASSWORD
    MYSQL_PWD STRIPE_KEY npm_config__authToken`.split(/\s+/);
  const KEPT = 'GITHUB_SHA DATABASE_URL NODE_ENV TOKENIZERS_PARALLELISM GIT_AUTHOR_NAME OLDPWD NPM_TOKEN'.split(' ');

  test('children get what suites need and what pass-env lists', async () => {
    const machine = useMachine();
    const env = { ...machine.env, ...Object.fromEntries([...WITHHELD, ...KEPT].map((name) => [name, 'probe'])) };
    const supervisor = await useSupervisor(machine, {
      env: { ...env, REMOVED: 'probe', CI: 'false' },
      passEnv: ['NPM_TOKEN'],
    });
    const workspace = await supervisor.workspace(machine.root, 'people');
    const { output } = await workspace.run({ argv: ['env'], env: { REMOVED: undefined } });
    expect(output.match(/^.*(?==probe$)/gm)).toEqual(KEPT);
    expect(output).toMatch(/^CI=true$/m);
  });

  test.each(['ANTHROPIC_API_KEY', 'GITHUB_TOKEN', 'INPUT_GITHUB-TOKEN', 'PRIVATE_KEY'])(
    'pass-env cannot list %s',
    async (name) => {
      await expect(useSupervisor(useMachine(), { passEnv: [name] })).rejects.toThrow(`pass-env lists ${name},`);
    },
  );

  test('TMPDIR has room for a socket even if the real one is long', async () => {
    const machine = useMachine();
    const supervisor = await useSupervisor(machine, {
      env: { ...machine.env, TMPDIR: machine.folder('x'.repeat(100)) },
    });
    const workspace = await supervisor.workspace(machine.root, 'people');
    const { output } = await workspace.run({ argv: shell('printf %s "$TMPDIR"') });
    expect(output.length).toBeLessThan(55);
    expect(existsSync(output)).toBe(true);
    await supervisor.close();
    expect(existsSync(output)).toBe(false);
  });
});

describe('finding bubblewrap', () => {
  /** PATH holds only stand-ins: a sudo that records its calls and runs nothing, and a bwrap that obeys its "sysctl". */
  function runner({ installed = false, restricted = false, staleLists = false, host = 'github-hosted' }) {
    pretendPlatform('linux');
    const machine = useMachine();
    const bin = machine.folder('bin');
    writeFiles(bin, {
      [installed ? 'bwrap' : 'package']:
        `#!/bin/sh\n${restricted} && [ ! -e ${bin}/allowed ] && echo 'uid map: Permission denied' >&2 && exit 1\nexit 0`,
      sudo: `#!/bin/sh
        cd ${bin}; echo "$*" >>calls
        case "$2 $3" in
          'apt-get update') : >updated ;;
          'apt-get install') ${staleLists} && [ ! -e updated ] && exit 100; /bin/mv package bwrap ;;
          'sysctl -w') : >allowed ;;
        esac`,
      calls: '',
    });
    const env = { ...machine.env, PATH: bin, RUNNER_ENVIRONMENT: host };
    return { machine, env, calls: () => readFileSync(join(bin, 'calls'), 'utf8').split('\n').filter(Boolean) };
  }
  const INSTALL = '-n apt-get install --yes --no-install-recommends bubblewrap';
  const ALLOW = '-n sysctl -w kernel.apparmor_restrict_unprivileged_userns=0';

  test.each([
    [{ installed: true }, []],
    [{}, [INSTALL]],
    [{ restricted: true }, [INSTALL, ALLOW]],
    [{ installed: true, restricted: true }, [ALLOW]],
    [{ staleLists: true }, [INSTALL, '-n apt-get update', INSTALL]],
  ])('a hosted runner with %j gets only what it lacks', async (state, expected) => {
    const { env, calls } = runner(state);
    expect(await setUpBubblewrap(env)).toEqual({ program: join(env.PATH, 'bwrap') });
    expect(calls()).toEqual(expected);
  });

  test('the supervisor sets it up once, and only when it is needed', async () => {
    const { machine, env, calls } = runner({});
    const supervisor = await useSupervisor(machine, { env, sandbox: 'required' });
    await supervisor.workspace(machine.root, 'people');
    expect(calls()).toEqual([]);
    expect(await Promise.all([supervisor.isSandboxed(), supervisor.isSandboxed()])).toEqual([true, true]);
    expect(calls()).toEqual([INSTALL]);
  });

  test.each([
    [{}, 'bwrap is not on PATH'],
    [{ installed: true, restricted: true }, 'uid map: Permission denied'],
  ])('any other machine with %j is left as it is', async (state, problem) => {
    const { machine, env, calls } = runner({ ...state, host: 'self-hosted' });
    expect(await (await useSupervisor(machine, { env, sandbox: 'auto' })).isSandboxed()).toBe(false);
    const required = await useSupervisor(machine, { env, sandbox: 'required' });
    await expect(required.isSandboxed()).rejects.toThrow(problem);
    await expect(required.workspace(machine.root, 'agent')).rejects.toThrow('apt-get install bubblewrap');
    expect(calls()).toEqual([]);
  });
});
