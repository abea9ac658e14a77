// Leash as a user meets it: the built package, a clone, a remote, and a model. Only GitHub and the model's replies are
// stand-ins.
import { existsSync, mkdtempSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import type { Report } from '../../src/report/report.ts';
import type { State } from '../../src/state/state.ts';
import { type RepositoryOptions, startGitHub } from './github/server.ts';
import { createMachine, type Files, MADE_UP_KEY, ROOT } from './machine.ts';
import { approve, done, type Reply, type Script, startModel } from './model.ts';

export const PACKAGE = process.env.LEASH_PACKAGE ?? ROOT;

export type Env = Record<string, string | undefined>;

/**
 * One list of replies for each iteration; the last list repeats. A list that ends without structured output gets a
 * plain "done". The verifier approves.
 */
export function fixer(...iterations: Reply[][]): Script {
  return ({ role, conversation, turn }) => {
    if (role === 'verifier') return approve();
    const replies = iterations[Math.min(conversation, iterations.length - 1)] ?? [];
    const last = replies.at(-1);
    return replies[turn] ?? (last?.calls?.[0]?.name === 'StructuredOutput' ? last : done('Fixed the cause.'));
  };
}

export interface WorldOptions {
  files: Files;
  script?: Script;
  branch?: string;
  github?: RepositoryOptions;
  /** Goes first on PATH. */
  path?: string[];
}

export async function createWorld({ files, script = fixer([]), branch, github: settings, path }: WorldOptions) {
  const machine = createMachine({ path });
  const dir = machine.repository(files, branch);
  const github = await startGitHub({ root: machine.folder('github') });
  const repo = github.createRepository({ from: dir, ...settings });
  machine.git(dir, 'remote', 'add', 'origin', repo.cloneUrl);

  // Each script counts its conversations from 0.
  let current = { script, before: { fixer: 0, verifier: 0 } };
  const model = await startModel((request) =>
    current.script({ ...request, conversation: request.conversation - current.before[request.role] }),
  );
  const conversations = (role: 'fixer' | 'verifier') =>
    new Set(model.requests.filter((request) => request.role === role).map(({ conversation }) => conversation)).size;
  const env = { ...machine.env, ...github.env(repo), ANTHROPIC_BASE_URL: model.url };

  const node = (args: string[], cwd: string, extra: Env) =>
    execa(process.execPath, args, { cwd, env: { ...env, ...extra }, extendEnv: false, stdin: 'ignore', reject: false });

  /** The running process, for tests that signal it. */
  const start = (args: string[], { cwd = dir, env: extra = {} as Env } = {}) =>
    node([join(PACKAGE, 'dist/cli.js'), ...args], cwd, { ANTHROPIC_API_KEY: MADE_UP_KEY, ...extra });

  let lastRunId = 0;

  /** The environment and files that the runner gives one step. Steps that share `temp` share their handoff folder. */
  function prepareStep(event: { name: string; payload: object }, inputs: Env = {}, extra: Env = {}) {
    const step = mkdtempSync(join(machine.root, 'step-'));
    const file = (name: string, content = '') => {
      writeFileSync(join(step, name), content);
      return join(step, name);
    };
    const given = { 'anthropic-api-key': MADE_UP_KEY, 'github-token': github.tokens.actions, ...inputs };
    const stepEnv = {
      ...env,
      ...Object.fromEntries(Object.entries(given).map(([name, value]) => [`INPUT_${name.toUpperCase()}`, value])),
      GITHUB_TOKEN: undefined,
      GITHUB_ACTIONS: 'true',
      GITHUB_RUN_ID: `${++lastRunId}`,
      GITHUB_EVENT_NAME: event.name,
      GITHUB_EVENT_PATH: file('event.json', JSON.stringify(event.payload)),
      GITHUB_OUTPUT: file('output'),
      GITHUB_STATE: file('state'),
      GITHUB_STEP_SUMMARY: file('summary'),
      GITHUB_WORKSPACE: machine.folder('workspace'),
      RUNNER_TEMP: mkdtempSync(join(machine.root, 'runner-')),
      ...extra,
    };
    const values = (name: string) =>
      Object.fromEntries(
        [...readFileSync(join(step, name), 'utf8').matchAll(/^(.+)<<(.+)\n([\s\S]*?)\n\2$/gm)].map(
          ([, key, , value]) => [key, value],
        ),
      );
    const results = ({ exitCode, stdout, stderr }) => ({
      ...{ exitCode, log: stdout, stderr, outputs: values('output'), temp: stepEnv.RUNNER_TEMP },
      summary: readFileSync(join(step, 'summary'), 'utf8'),
    });
    const saved = () =>
      Object.fromEntries(Object.entries(values('state')).map(([key, value]) => [`STATE_${key}`, value]));
    return { env: stepEnv, results, saved };
  }

  /** One step of the built Action, as the runner starts it. */
  function startAction(...args: Parameters<typeof prepareStep>) {
    const { env: stepEnv, results, saved } = prepareStep(...args);
    const run = (entry: string, more: Env = {}) => {
      const process = node([join(PACKAGE, 'dist', entry)], stepEnv.GITHUB_WORKSPACE, { ...stepEnv, ...more });
      return { process, ended: process.then(results) };
    };
    return { ...run('action.js'), post: () => run('post.js', saved()).ended };
  }

  return {
    ...{ machine, dir, github, repo, model, env, start, prepareStep, startAction, conversations },
    /** Runs a command with --json. */
    async leash(args: string[], options?: Parameters<typeof start>[1]) {
      const { exitCode, stdout, stderr } = await start([...args, '--json'], options);
      return { ...(JSON.parse(stdout) as Report & Record<string, unknown>), exitCode, stderr };
    },
    action: (...args: Parameters<typeof startAction>) => startAction(...args).ended,
    /** The model answers from this script from now on. */
    script(next: Script) {
      current = { script: next, before: { fixer: conversations('fixer'), verifier: conversations('verifier') } };
    },
    /** Commits in the user's clone, and pushes its branch. */
    push(changes: Files, message?: string) {
      const sha = machine.commit(dir, changes, message);
      repo.push(dir, machine.git(dir, 'branch', '--show-current'));
      return sha;
    },
    /** Another clone of the same remote. */
    clone(...flags: string[]) {
      const copy = mkdtempSync(join(machine.root, 'clone-'));
      machine.git(copy, 'clone', '--quiet', ...flags, `file://${repo.gitDir}`, '.');
      machine.git(copy, 'remote', 'set-url', 'origin', repo.cloneUrl);
      return copy;
    },
    state: () => JSON.parse(repo.file('state.json', 'refs/leash/state') ?? 'null') as State | null,
    /** Edits the stored state, as the passing of time or another writer would. */
    editState(edit: (state: State) => unknown) {
      const state = JSON.parse(repo.file('state.json', 'refs/leash/state') ?? '{}');
      const text = edit(state);
      const store = machine.repository({ 'state.json': typeof text === 'string' ? text : JSON.stringify(state) });
      repo.push(store, '+HEAD:refs/leash/state');
    },
    /** What is left in the machine's temporary folder. */
    litter: () => (existsSync(machine.env.TMPDIR) ? readdirSync(machine.env.TMPDIR) : []),
    async close() {
      await model.close();
      await github.close().finally(machine.remove);
    },
  };
}

export type World = Awaited<ReturnType<typeof createWorld>>;
