// Claude Code's command line, environment and config folder for one job.
import { mkdir, mkdtemp, symlink, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { quote } from 'shell-quote';
import * as z from 'zod';
import { proxySetting } from '../system/proxy.ts';
import type { CommandSpec, Environment } from '../system/workspace.ts';
import { variablesMatching } from './access.ts';
import type { AgentJob } from './agent.ts';
import type { Guidance } from './guidance.ts';
import { HOOK_EVENTS } from './hook-handler.ts';

/** What every job of a run shares. */
export interface Installation {
  claude: string;
  /** The hook script, where the agent cannot write. */
  hook: string;
  env: Environment;
  guidance: Guidance;
  mcpServers: Record<string, object>;
}

type JobSettings = Omit<AgentJob<unknown>, 'reasonToContinue'>;

const READING_TOOLS = ['Read', 'Glob', 'Grep'];
const HOOK_TIMEOUT_SECONDS = 24 * 60 * 60;

const FIXED_ENV: Environment = {
  CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR: '1',
  // Otherwise `@/path` in a prompt pastes in that file.
  CLAUDE_CODE_DISABLE_ATTACHMENTS: '1',
  CLAUDE_CODE_DISABLE_AUTO_MEMORY: '1',
  CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: '1',
  CLAUDE_CODE_DISABLE_BUNDLED_SKILLS: '1',
  CLAUDE_CODE_DISABLE_CRON: '1',
  CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS: '1',
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
  CLAUDE_CODE_DISABLE_WORKFLOWS: '1',
  CLAUDE_CODE_NO_MODEL_FALLBACK: '1',
  DISABLE_AUTOUPDATER: '1',
  ENABLE_TOOL_SEARCH: 'false',
  FORCE_PROMPT_CACHING_5M: '1',
  CLAUDE_CODE_MAX_OUTPUT_TOKENS: '32000',
  API_TIMEOUT_MS: '120000',
  CLAUDE_BYTE_STREAM_IDLE_TIMEOUT_MS: '120000',
};

export async function prepareInvocation(
  job: JobSettings,
  installation: Installation,
): Promise<Required<Pick<CommandSpec, 'argv' | 'env' | 'input'>>> {
  const { claude, hook, env, guidance } = installation;
  const servers = job.role === 'fixer' ? installation.mcpServers : {};
  const config = await writeConfig(job.workspace.scratch, [
    ...guidance.files,
    { path: 'instructions.txt', content: Buffer.from(job.instructions), mode: 0o600 },
    { path: 'connectors.json', content: Buffer.from(JSON.stringify({ mcpServers: servers })), mode: 0o600 },
  ]);
  const { tools, allow } = toolsFor(job, guidance, config, Object.keys(servers));
  const { $schema: _, ...schema } = z.toJSONSchema(job.output, { io: 'input', target: 'draft-7' });
  return {
    argv: [
      claude,
      '--print',
      '--verbose',
      '--input-format=stream-json',
      '--output-format=stream-json',
      `--model=${job.model}`,
      `--max-turns=${job.turns}`,
      `--json-schema=${JSON.stringify(schema)}`,
      '--permission-mode=dontAsk',
      `--tools=${tools.join(',')}`,
      // The "user" here is the fresh config folder. The repository's own settings stay unread.
      '--setting-sources=user',
      ...['--settings', JSON.stringify(settings(hook, allow))],
      '--strict-mcp-config',
      `--mcp-config=${join(config, 'connectors.json')}`,
      `--append-system-prompt-file=${join(config, 'instructions.txt')}`,
      ...(job.resume ? [`--resume=${job.resume}`] : []),
    ],
    env: { ...environmentFor(env), CLAUDE_CONFIG_DIR: config, CLAUDE_CODE_TMPDIR: job.workspace.scratch },
    input: `${JSON.stringify({ type: 'user', message: { role: 'user', content: promptOf(job) } })}\n`,
  };
}

/** The agent can write in `scratch`, so Leash writes only in a folder that is new. Sessions are kept across jobs. */
async function writeConfig(scratch: string, files: Guidance['files']): Promise<string> {
  const config = await mkdtemp(join(scratch, 'claude-'));
  for (const { path, content, mode } of files) {
    await mkdir(dirname(join(config, path)), { recursive: true });
    await writeFile(join(config, path), content, { mode });
  }
  await mkdir(join(scratch, 'sessions'), { recursive: true });
  await symlink(join(scratch, 'sessions'), join(config, 'projects'), 'junction');
  return config;
}

/** Reading inside the workspace needs no rule, and whatever has no rule is denied. */
function toolsFor(
  { role, runCommand }: JobSettings,
  { skills }: Guidance,
  config: string,
  connectors: string[],
): { tools: string[]; allow: string[] } {
  // No rule allows a verifier's commands. Only the hook does, once it has replaced them.
  if (role === 'verifier') return { tools: [...READING_TOOLS, ...(runCommand ? ['Bash'] : [])], allow: [] };
  return {
    tools: [...READING_TOOLS, 'Bash', 'Edit', 'Write', ...(skills.length > 0 ? ['Skill'] : [])],
    allow: ['Bash', 'Edit(./**)', 'Skill', `Read(/${config}/skills/**)`, ...connectors.map((name) => `mcp__${name}`)],
  };
}

function settings(hook: string, allow: string[]): object {
  const command = quote([process.execPath, hook]);
  const hooks = [{ hooks: [{ type: 'command', command, timeout: HOOK_TIMEOUT_SECONDS, onFailure: 'block' }] }];
  return {
    // Stated, so that a settings file written during the job cannot say otherwise.
    disableAllHooks: false,
    disableSkillShellExecution: true,
    permissions: { allow },
    hooks: Object.fromEntries(HOOK_EVENTS.map((event) => [event, hooks])),
  };
}

function environmentFor(env: Environment): Environment {
  const inherited = Object.keys(variablesMatching(env, /^(CLAUDE|ANTHROPIC)/)).map((name) => [name, undefined]);
  const noProxy = proxySetting(env, 'NO_PROXY');
  // Most programs read `*` as every host only when it stands alone.
  const direct = noProxy === '*' ? noProxy : [noProxy, '127.0.0.1'].filter(Boolean).join(',');
  return {
    ...Object.fromEntries(inherited),
    ...variablesMatching(env, /^ANTHROPIC_DEFAULT_[A-Z]+_MODEL$/),
    ...FIXED_ENV,
    // The meter and the hooks listen on this machine's loopback, which a proxy cannot reach.
    NO_PROXY: direct,
    no_proxy: direct,
  };
}

/** Claude Code looks for a command in the last block only, so the prompt stays out of a skill's arguments. */
function promptOf({ prompt, skill }: JobSettings): object[] {
  // A prompt that starts with a slash would be taken for a command.
  const text = /^\s*\//.test(prompt) ? `Task: ${prompt}` : prompt;
  const command = skill?.trim().replace(/^\/?/, '/');
  return [text, command].filter((block) => block?.trim()).map((block) => ({ type: 'text', text: block }));
}
