import { execa } from 'execa';
import { expect, test } from 'vitest';
import hookScript from '../../src/agent/hook.ts?embed';
import { HookHandler } from '../../src/agent/hook-handler.ts';
import { listenOnLoopback } from '../../src/agent/loopback.ts';

const CALL = { hook_event_name: 'PreToolUse', tool_name: 'Bash', tool_input: { command: 'ls' } };
const HALT = { output: { continue: false, hookSpecificOutput: { permissionDecision: 'deny' } } };

test.each([
  ['the deadline', { deadline: 0 }, new AbortController().signal, 'time'],
  ['the tool-call cap', { toolCalls: 0 }, new AbortController().signal, 'turns'],
  ['the stop flag', {}, AbortSignal.abort(), null],
])('%s denies the call and ends the job', async (_, limits, signal, limit) => {
  const handler = new HookHandler({ deadline: Infinity, toolCalls: 9, ...limits }, signal);
  expect(await handler.respond(CALL)).toMatchObject(HALT);
  expect(handler.limit).toBe(limit);
});

test('a call that cannot be read is blocked', async () => {
  expect(await new HookHandler({}, new AbortController().signal).respond(undefined)).toHaveProperty('block');
});

test('the hook blocks if Leash answers nonsense, or is gone', async () => {
  const leash = await listenOnLoopback(async (_, response) => void response.end('nonsense'));
  const options = { env: { LEASH_HOOK_URL: leash.url }, extendEnv: false, input: JSON.stringify(CALL), reject: false };
  const hook = () => execa(process.execPath, ['--input-type=module', '-e', hookScript], options);
  const answered = await hook();
  await leash.close();
  expect([answered, await hook()]).toMatchObject(Array(2).fill({ exitCode: 2, stderr: 'Leash did not answer.' }));
});
