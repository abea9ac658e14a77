// Leash's own agent code (the meter, the hooks, the limits), with a function in place of the Claude Code process.
// The function asks the model, calls the hooks and runs Bash and Write. Skills, connectors, resumed sessions and
// retries need the real program.
import { randomUUID } from 'node:crypto';
import type { AgentOptions } from '../../../src/agent/start.ts';
import type { CommandSpec, Exit, Workspace } from '../../../src/system/workspace.ts';
import { writeFiles } from '../machine.ts';

export async function startAgentInProcess(options: AgentOptions) {
  const { startAgent } = await import('../../../src/agent/start.ts');
  const agent = await startAgent(options);
  const { signal } = options.supervisor;
  const playing = (workspace: Workspace) => ({ ...workspace, run: (command) => play(workspace, command, signal) });
  return { ...agent, run: (job) => agent.run({ ...job, workspace: playing(job.workspace) }) };
}

/** Ends as `Workspace.run` does: as killed on the command's signal, and with an error on the run's. */
async function play(workspace: Workspace, command: CommandSpec, runSignal: AbortSignal): Promise<Exit> {
  const signal = AbortSignal.any([runSignal, command.signal]);
  try {
    await converse(workspace, command, signal);
    return { code: 0, timedOut: false, output: '' };
  } catch (error) {
    runSignal.throwIfAborted();
    if (!signal.aborted) throw error;
    return { code: null, timedOut: false, output: '' };
  }
}

async function converse(workspace: Workspace, { argv, env, input, onLine }: CommandSpec, signal: AbortSignal) {
  const flag = (name: string) => argv.find((word) => word.startsWith(`--${name}=`))?.slice(name.length + 3);
  if (flag('resume')) throw new Error('Only the real Claude Code resumes a session. Use useRealWorld.');
  const session = randomUUID();
  const headers = { 'x-api-key': env.ANTHROPIC_API_KEY, 'x-claude-code-session-id': session };
  const post = async (url: string, body: object) => {
    const response = await fetch(url, { method: 'POST', headers, body: JSON.stringify(body), signal });
    return { status: response.status, ...(await response.json()) };
  };
  const hook = (hook_event_name: string, call = {}) => post(env.LEASH_HOOK_URL, { hook_event_name, ...call });
  const print = (event: object) => onLine(JSON.stringify(event), 'stdout');
  const end = (fields = {}) => print({ type: 'result', subtype: 'success', is_error: false, ...fields });

  const messages = [JSON.parse(input).message];
  const request = {
    model: flag('model'),
    max_tokens: Number(env.CLAUDE_CODE_MAX_OUTPUT_TOKENS),
    tools: [{ name: 'StructuredOutput', input_schema: JSON.parse(flag('json-schema')) }],
    messages,
  };
  await hook('SessionStart');
  print({ type: 'system', subtype: 'init', session_id: session });

  for (let turn = 0; turn < Number(flag('max-turns')); turn++) {
    const { status, error, content } = await post(`${env.ANTHROPIC_BASE_URL}/v1/messages`, request);
    if (error) return end({ is_error: true, api_error_status: status, result: error.message });
    print({ type: 'assistant', message: { content } });

    const answers = [];
    for (const { id, name, input } of content.filter(({ type }) => type === 'tool_use')) {
      const { output } = await hook('PreToolUse', { tool_name: name, tool_use_id: id, tool_input: input });
      if (output?.continue === false) return end();
      const denial = output?.hookSpecificOutput.permissionDecisionReason;
      if (!denial && name === 'StructuredOutput') return end();
      const used = output?.hookSpecificOutput.updatedInput ?? input;
      const result = denial ? { content: denial, is_error: true } : await useTool(workspace, name, used, signal);
      answers.push({ type: 'tool_result', tool_use_id: id, ...result });
    }
    if (answers.length === 0) {
      const { block } = await hook('Stop');
      if (!block) return end();
      answers.push({ type: 'text', text: block });
    }
    messages.push({ role: 'assistant', content }, { role: 'user', content: answers });
    print({ type: 'user', message: messages.at(-1) });
  }
  end({ subtype: 'error_max_turns', is_error: true });
}

async function useTool(workspace: Workspace, name: string, input, signal: AbortSignal) {
  if (name === 'Write') {
    writeFiles(workspace.dir, { [input.file_path]: input.content });
    return { content: 'Written.' };
  }
  if (name !== 'Bash') throw new Error(`Only the real Claude Code has the tool ${name}. Use useRealWorld.`);
  const { code, output } = await workspace.run({ argv: ['bash', '-c', input.command], signal });
  return { content: output, is_error: code !== 0 };
}
