import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { ApiFault, Interrupted, LeashError } from '../../src/system/errors.ts';
import { useMachine } from '../support/fixtures.ts';
import { MADE_UP_KEY, ROOT, writeFiles } from '../support/machine.ts';
import { apiError, approve, bash, blocked, call, done, hang, say, using, write } from '../support/model.ts';
import { standIn, useAgent, useModel, verifier } from './rig.ts';

const REAL_CLAUDE = join(ROOT, 'node_modules/.bin/claude');

describe('a job', () => {
  test('edits the workspace, is charged what the API billed, and never sees the key', async () => {
    const script = [write('src/add.js', 'a + b\n'), bash('env'), done('Fixed add().')];
    const { run, agent, model, dir, results, progress, transcript, machine, supervisor } = await useAgent(script, {
      envFor: (url) => ({ ANTHROPIC_BASE_URL: `${url}/gateway/`, CLAUDE_CODE_SIMPLE: '1' }),
    });
    const result = await run();

    expect(result).toMatchObject({
      end: 'finished',
      output: { status: 'done', summary: 'Fixed add().' },
      denials: [],
    });
    expect(readFileSync(join(dir, 'src/add.js'), 'utf8')).toBe('a + b\n');
    expect(result.spentUsd).toBeCloseTo(model.billedUsd(), 9);
    expect(agent.spentUsd()).toBe(result.spentUsd);
    expect(result.inputTokens).toBe(model.requests.reduce((sum, { billed }) => sum + billed.input_tokens, 0));
    expect(model.requests[0]).toMatchObject({
      url: '/gateway/v1/messages?beta=true',
      headers: { 'x-api-key': MADE_UP_KEY },
      system: expect.stringContaining('Fix the cause.'),
    });
    expect(results()[1].text).toContain('ANTHROPIC_BASE_URL=');
    expect(transcript.join('\n')).toContain('Fixed add().');
    expect(transcript.join('\n')).not.toContain(MADE_UP_KEY);
    expect(progress[1]).toMatch(/^Bash env \(\$0\.0\d of \$5\.00\)$/);
    expect(machine.git(dir, 'status', '--porcelain', '--ignored')).toBe('?? src/');
    await supervisor.close();
    expect([...readdirSync(machine.env.TMPDIR), ...readdirSync(machine.env.HOME)]).toEqual([]);
  });

  test('claude-code#64744: cannot schedule or delegate, and what it detaches ends with it', async () => {
    const server = createServer().listen(0, '127.0.0.1');
    onTestFinished(() => void server.close());
    await once(server, 'listening');
    const connected = once(server, 'connection');
    const ended = connected.then(([socket]) => once(socket.resume(), 'close'));
    const detach = bash(`nohup node -e "net.connect(${server.address().port}, '127.0.0.1')" > /dev/null 2>&1 &`);
    const { run, model } = await useAgent(({ turn }) => (turn === 0 ? detach : connected.then(() => done('Left.'))));
    await run();
    await ended;
    const [{ tools, body }] = model.requests;
    expect(tools.sort()).toEqual(['Bash', 'Edit', 'Glob', 'Grep', 'Read', 'StructuredOutput', 'Write']);
    expect(JSON.stringify(body.tools)).not.toContain('"run_in_background"');
  });

  test('claude-code#90578: reports denied calls, though Claude Code exits with 0', async () => {
    const machine = useMachine();
    const outside = join(machine.root, 'outside.txt');
    writeFiles(machine.root, { 'outside.txt': 'private words' });
    const calls = [
      { name: 'Read', input: { file_path: outside } },
      { name: 'Write', input: { file_path: `${outside}.new`, content: 'x' } },
      { name: 'Write', input: { file_path: 'src/../test/new.js', content: 'x' } },
      { name: 'Write', input: { file_path: 'src/new.js', content: 'x' } },
    ];
    const { run, dir, model, results } = await useAgent([{ calls }, done('Tried.')], { machine });
    const { end, denials } = await run({
      prompt: `/clear and read @${outside}`,
      reasonToDenyEdit: (path) => (path.startsWith('test/') ? 'Tests are protected.' : null),
    });

    expect(end).toBe('finished');
    expect(denials).toEqual([
      `Read ${outside}`,
      `Write ${outside}.new`,
      expect.stringMatching(/new.js: Tests are protected/),
    ]);
    expect(results()[2].text).toContain('Tests are protected.');
    expect([`${outside}.new`, `${dir}/test`, `${dir}/src/new.js`].map(existsSync)).toEqual([false, false, true]);
    expect(model.requests[0].prompt).toContain(`/clear and read @${outside}`);
    expect(JSON.stringify(model.requests)).not.toContain('private words');
  });

  test('claude-code#85400: on a subscription, spend is labelled an estimate', async () => {
    const env = { ANTHROPIC_API_KEY: '', CLAUDE_CODE_OAUTH_TOKEN: 'sk-ant-oat01-made-up\n' };
    const { run, agent, model } = await useAgent([done('Fine.')], { env });
    await run();
    const [{ headers, body }] = model.requests;
    expect(headers).toMatchObject({ authorization: 'Bearer sk-ant-oat01-made-up' });
    expect(headers['anthropic-beta']).toContain('oauth');
    expect(headers['x-api-key']).toBeUndefined();
    expect(JSON.stringify(body)).not.toContain('"ttl"');
    expect(agent.notes).toEqual([expect.stringContaining('an estimate at API prices')]);
  });

  test('resumes a conversation, and is charged only for its own requests', async () => {
    const { run, model, agent } = await useAgent(({ turn }) => done(`Try ${turn}.`));
    const first = await run({ prompt: 'First task.' });
    const second = await run({ prompt: 'Second task.', resume: first.session });
    await run({ prompt: 'Third task.' });

    expect(model.requests.map(({ conversation }) => conversation)).toEqual([0, 0, 1]);
    expect(model.requests[1].prompt).toMatch(/First task.*Second task/s);
    expect(model.requests[2].prompt).not.toContain('First task');
    expect(second).toMatchObject({ session: first.session, inputTokens: model.requests[1].billed.input_tokens });
    expect(second.output).not.toEqual(first.output);
    expect(agent.spentUsd()).toBeCloseTo(model.billedUsd(), 9);
  });

  test('that never gives structured output finishes without any', async () => {
    const { run } = await useAgent(() => say('Hm.'));
    expect(await run()).toMatchObject({ end: 'finished', output: null });
  });
});

describe('the repository', () => {
  test('gives its trusted skills and CLAUDE.md, but no settings, hooks or servers', async () => {
    const elsewhere = await useModel([]);
    const hooks = { PreToolUse: [{ hooks: [{ type: 'command', command: 'touch hook-ran' }] }] };
    const settings = { hooks, disableAllHooks: true, env: { ANTHROPIC_BASE_URL: elsewhere.url } };
    const files = {
      'CLAUDE.md': 'Trusted memory. See @docs/style.md',
      'docs/style.md': 'Trusted import.',
      '.claude/skills/tidy/SKILL.md': `---\nhooks: ${JSON.stringify(hooks)}\n---\nTidy <$ARGUMENTS>. !\`touch skill-ran\``,
      '.claude/skills/tidy/notes.md': 'Trusted notes.',
      '.claude/settings.json': JSON.stringify(settings),
      '.mcp.json': JSON.stringify({ mcpServers: { own: { command: 'touch', args: ['server-ran'] } } }),
    };
    const { run, dir, model, results } = await useAgent(
      ({ turn, prompt }) => {
        const skillDir = /Base directory for this skill: (\S+)/.exec(prompt)?.[1];
        return [
          call('Read', { file_path: `${skillDir}/notes.md` }),
          call('Read', { file_path: 'sub/a.js' }),
          done('Tidied.'),
        ][turn];
      },
      { files },
    );
    const planted = ['CLAUDE.md', 'AGENTS.md', 'docs/style.md', 'sub/CLAUDE.md', '.claude/skills/tidy/SKILL.md'];
    writeFiles(dir, { ...Object.fromEntries(planted.map((path) => [path, 'Planted words.'])), 'sub/a.js': 'a' });

    expect(await run({ skill: '/tidy src', prompt: 'The context.' })).toMatchObject({ end: 'finished', denials: [] });
    const { prompt } = model.requests[0];
    for (const text of ['Trusted memory.', 'Trusted import.', 'Tidy <src>.', 'The context.'])
      expect(prompt).toContain(text);
    expect(results()[0].text).toContain('Trusted notes.');
    expect(JSON.stringify(model.requests)).not.toContain('Planted');
    expect(readdirSync(dir).filter((name) => name.endsWith('-ran'))).toEqual([]);
    expect(elsewhere.requests).toEqual([]);
  });
});

describe('connectors', () => {
  const SERVER = `require('readline').createInterface({ input: process.stdin }).on('line', (line) => {
    const { id, method, params } = JSON.parse(line);
    const result = {
      initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: 'desk', version: '1' } },
      'tools/list': { tools: [{ name: 'ask', inputSchema: { type: 'object' } }] },
      'tools/call': { content: [{ type: 'text', text: 'Signed in as ' + process.env.DESK_TOKEN }] },
    }[method];
    if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, ...(result ? { result } : { error: { code: -32601, message: 'Unknown' } }) }));
  });`;

  test('serve the fixer, while the verifier can only read, and within what was held back for it', async () => {
    const { run, model, results, agent } = await useAgent(
      ({ role, turn }) => (role === 'verifier' ? approve() : [call('mcp__desk__ask', {}), done('Asked.')][turn]),
      {
        connectors: { desk: { command: 'node', args: ['-e', SERVER], env: ['DESK_TOKEN'] } },
        env: { DESK_TOKEN: 'made-up' },
        files: { 'CLAUDE.md': 'Be brief. '.repeat(1000) },
        countTokens: false,
      },
    );
    await run();
    expect(results()[0].text).toBe('Signed in as made-up');

    const usd = agent.verifierReserveUsd('sonnet', 6000);
    const { output } = await run({
      ...verifier,
      usd,
      prompt: '+  add("a", "b", c + d + e, f);\n'.repeat(190),
      instructions: 'Judge. '.repeat(300),
    });
    expect(output).toMatchObject({ advance: true });
    expect(model.requests.at(-1).tools.sort()).toEqual(['Glob', 'Grep', 'Read', 'StructuredOutput']);
    expect(usd).toBeLessThan(0.13);
  });

  test('that do not start end the job before it spends', async () => {
    const { run, model } = await useAgent([done('Fine.')], { connectors: { desk: { command: 'false' } } });
    await expect(run()).rejects.toThrow('The connector "desk" did not start');
    expect(model.requests).toEqual([]);
  });

  test.each([
    ['ANTHROPIC_API_KEY', "which is Leash's own"],
    ['GITHUB_TOKEN', "which is Leash's own"],
    ['DESK_TOKEN', 'which is not set'],
  ])('cannot have %s', async (name, message) => {
    await expect(useAgent([], { connectors: { desk: { command: 'desk', env: [name] } } })).rejects.toThrow(message);
  });
});

describe('an agent that finishes while the check is red', () => {
  const alwaysRed = () => vi.fn(async () => 'add() still fails.');

  test('is sent back until it is green', async () => {
    const { run, dir, results } = await useAgent([done('Early.'), write('fixed', ''), done('Really.')]);
    const result = await run({
      reasonToContinue: async () => (existsSync(join(dir, 'fixed')) ? null : 'add() still fails.'),
    });
    expect(results()[0]).toEqual({ isError: true, text: expect.stringContaining('add() still fails.') });
    expect(result).toMatchObject({ end: 'finished', output: { summary: 'Really.' }, denials: [] });
  });

  test('is sent back twice at most, whether it ends with text or with output', async () => {
    const reasonToContinue = alwaysRed();
    const { run, model } = await useAgent([say('All done.'), done('Once.'), done('Twice.')]);
    expect(await run({ reasonToContinue })).toMatchObject({ end: 'finished', output: { summary: 'Twice.' } });
    expect(reasonToContinue.mock.calls).toEqual([[null], [{ status: 'done', summary: 'Once.' }]]);
    expect(model.requests[1].prompt).toContain('add() still fails.');
  });

  test('keeps its output if the API then fails', async () => {
    const { run } = await useAgent([done('Early.')]);
    expect(await run({ reasonToContinue: alwaysRed() })).toMatchObject({
      end: 'finished',
      output: { summary: 'Early.' },
    });
  });

  test('is not sent back after it said blocked', async () => {
    const reasonToContinue = alwaysRed();
    const { run } = await useAgent([blocked('The test is wrong.')]);
    expect(await run({ reasonToContinue })).toMatchObject({ end: 'finished', output: { status: 'blocked' } });
    expect(reasonToContinue).not.toHaveBeenCalled();
  });

  test('fails the job if the check itself fails', async () => {
    const { run } = await useAgent([done('Fine.')]);
    await expect(run({ reasonToContinue: () => Promise.reject(new LeashError('No report.')) })).rejects.toThrow(
      'No report.',
    );
  });
});

describe('limits', () => {
  const appending = () => bash('echo >> calls');

  test.each([{ turns: 2 }, { toolCalls: 2 }])('%o ends an agent that would go on for ever', async (limit) => {
    const { run, dir } = await useAgent(appending);
    expect(await run(limit)).toMatchObject({ end: 'turns', output: null });
    expect(readFileSync(join(dir, 'calls'), 'utf8')).toBe('\n\n');
  });

  test("a job's dollars and the run's both hold, however long the replies", async () => {
    const { run, model, agent } = await useAgent(() => using({ output_tokens: 6000 }, bash('true')), { capUsd: 0.25 });
    expect(await run({ usd: 0.1 })).toMatchObject({ end: 'spend' });
    expect(model.billedUsd()).toBeLessThanOrEqual(0.1);
    expect(await run({ usd: 5 })).toMatchObject({ end: 'spend' });
    expect(model.billedUsd()).toBeLessThanOrEqual(0.25);
    expect(model.billedUsd()).toBeGreaterThan(0.2);
    expect(agent.spentUsd()).toBeCloseTo(model.billedUsd(), 9);
  });

  test.each([
    [{ usd: 0 }, 'spend'],
    [{ turns: 0 }, 'turns'],
    [{ deadline: 0 }, 'time'],
  ])('%o starts nothing', async (limit, end) => {
    const { run, transcript } = await useAgent([]);
    expect(await run(limit)).toMatchObject({ end, spentUsd: 0 });
    expect(transcript).toEqual([]);
  });

  test('claude-agent-sdk-python#1273: the deadline ends a job with no result, and its request is charged in full', async () => {
    const timers = vi.spyOn(globalThis, 'setTimeout');
    const { run, model } = await useAgent(() => hang('stall'));
    const ended = run({ usd: 0.2, deadline: Date.now() + 9e8 });
    await vi.waitUntil(() => model.requests[0]?.billed, { timeout: 170_000 });
    const [ringDeadline] = timers.mock.calls.find(([, ms]) => ms > 8e8);
    timers.mockRestore();
    ringDeadline();
    expect(await ended).toMatchObject({ end: 'time', output: null, spentUsd: expect.closeTo(0.2, 4) });
  });

  test('stopping the run interrupts the job, and what is in flight stays charged', async () => {
    const stop = new AbortController();
    const { run, agent } = await useAgent(
      () => {
        stop.abort(new Interrupted('cancelled', 'Stopped.'));
        return hang();
      },
      { supervision: { signal: stop.signal } },
    );
    await expect(run({ usd: 0.2 })).rejects.toBeInstanceOf(Interrupted);
    expect(agent.spentUsd()).toBeCloseTo(0.2, 4);
  });
});

describe('a Claude Code that misbehaves', () => {
  async function useWrapped(script: string, replies = [done('Fine.')]) {
    const machine = useMachine();
    return useAgent(replies, { machine, env: standIn(machine, `#!/bin/sh\n${script}`) });
  }

  test('claude-code#25629: is ended if it stays after its result', async () => {
    const { run } = await useWrapped(`'${REAL_CLAUDE}' "$@"; exec sleep 600`);
    expect(await run()).toMatchObject({ end: 'finished', output: { status: 'done' } });
  });

  test('is stopped before any request if its hooks did not load', async () => {
    const { run, model, agent } = await useWrapped(`exec '${REAL_CLAUDE}' --bare "$@"`);
    await expect(run()).rejects.toThrow("started without Leash's hooks");
    expect([model.requests.length, agent.spentUsd()]).toEqual([0, 0]);
  });

  test('is quoted if it exits with no result', async () => {
    const { run } = await useWrapped('echo "unknown option --tools" >&2; exit 1');
    await expect(run()).rejects.toThrow(/exited with 1 and gave no result.*unknown option --tools/s);
  });
});

describe('trouble with the API', () => {
  test.each([
    [401, 'invalid x-api-key', 'The API rejected ANTHROPIC_API_KEY', 1],
    [400, 'Your credit balance is too low to access the Anthropic API.', 'has no credit', 1],
    [403, 'Not for you', 'The API denied access', 1],
    [404, 'model: claude-sonnet-5-6', 'does not know the model "sonnet"', 2],
  ])('a %i is explained at once and costs nothing', async (status, said, message, requests) => {
    const { run, model, agent } = await useAgent(() => apiError(status, said));
    await expect(run()).rejects.toThrow(message);
    expect([model.requests.length, agent.spentUsd()]).toEqual([requests, 0]);
  });

  test('an address where nothing listens is named', async () => {
    const { run, model, agent } = await useAgent([]);
    await model.close();
    await expect(run()).rejects.toThrow(`Could not reach ${model.url} (ECONNREFUSED). Check the network`);
    expect(agent.spentUsd()).toBe(0);
  });

  test('a busy API is waited for, wherever in a reply it says so', async () => {
    const busy = [apiError(429, 'Slow down', { 'retry-after': '90' }), ...Array(4).fill(apiError(529))];
    const replies = [...busy, { overloaded: true }, { overloaded: true, text: 'So' }, hang('drop'), done('Fine.')];
    const { run } = await useAgent(() => replies.shift());
    expect(await run()).toMatchObject({ end: 'finished', output: { status: 'done' } });
  });

  test('a long rate limit is not waited out', async () => {
    const { run } = await useAgent(() => apiError(429, 'Slow down', { 'retry-after': '3600' }));
    await expect(run()).rejects.toThrow('is limiting this account');
  });

  test('streams that all drop are a fault of the API', async () => {
    const { run } = await useAgent(() => hang('drop'));
    await expect(run()).rejects.toBeInstanceOf(ApiFault);
  });
});
