// Leash's own runner code, with a function in place of the `node --test` process. The function loads the checkout's
// modules afresh and runs their tests, so a wrong patch fails. Any other test command is started as usual.
import assert from 'node:assert';
import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { SourceTextModule, SyntheticModule } from 'node:vm';
import { globSync } from 'tinyglobby';
import type { Config } from '../../../src/config/config.ts';
import type { TestOrder } from '../../../src/report/condition.ts';
import type { RunEvent, UnitSelection } from '../../../src/runners/events.ts';
import { detectProject, testRunnerFor } from '../../../src/runners/project.ts';
import { inOrder } from '../../../src/runners/reporters/order.ts';
import { childEnvironment } from '../../../src/system/environment.ts';
import type { CommandSpec, Environment, Exit, Workspace } from '../../../src/system/workspace.ts';
import { ROOT } from '../machine.ts';

const TEST_FILES = ['**/*.test.{js,mjs}', '**/test/**/*.{js,mjs}'];

export async function findTestRunnerInProcess(dir: string, config: Config, env: Environment) {
  const project = await detectProject(dir, config);
  const runner = testRunnerFor(project);
  if (project.suites.some(({ command }) => command !== 'node --test')) return runner;
  const inherited = { ...childEnvironment(env, config.passEnv), CI: 'true', ...config.env };
  const playing = (workspace: Workspace) => ({ ...workspace, run: (command) => play(workspace, command, inherited) });
  return { ...runner, testsIn: (workspace) => runner.testsIn(playing(workspace)) };
}

/** Takes the selection from the job's folder and leaves its events there, as Leash's reporter does. */
async function play(workspace: Workspace, command: CommandSpec, env: Environment): Promise<Exit> {
  if (!command.env?.LEASH_JOB) return workspace.run(command);
  // With its own signal aborted, a command starts nothing, but is still refused if the run has been stopped.
  await workspace.run({ ...command, signal: AbortSignal.abort() });
  const folder = command.env.LEASH_JOB;
  const chosen: UnitSelection[] = JSON.parse(readFileSync(join(folder, 'selections.json'), 'utf8'));
  const orderFile = join(folder, 'order.json');
  const order = existsSync(orderFile) ? JSON.parse(readFileSync(orderFile, 'utf8')) : undefined;
  const { TZ = env.TZ } = command.env;
  const all = () => globSync(TEST_FILES, { cwd: resolve(workspace.dir, command.cwd), absolute: true }).sort();
  const events: RunEvent[] = [];
  const printed: string[] = [];
  const globals = { process: { env: { ...env, TZ } }, console: { log: (text) => printed.push(text) } };
  for (const selection of chosen.length > 0 ? chosen : all().map((unit) => ({ unit, names: null }))) {
    events.push(...(await inTimeZone(TZ, () => runFile(selection, order, globals))));
  }
  const lines = [...events, { type: 'end' }].map((event) => `${JSON.stringify(event)}\n`);
  appendFileSync(join(folder, 'events.jsonl'), lines.join(''));
  const failed = events.some((event) => event.type === 'broken' || event.status === 'failed');
  return { code: failed ? 1 : 0, timedOut: false, output: printed.join('\n') };
}

/** The time zone belongs to the whole process, so runs in different zones must not overlap. */
async function inTimeZone<T>(zone: string | undefined, run: () => Promise<T>): Promise<T> {
  if (zone === undefined) return run();
  const { TZ: before } = process.env;
  process.env.TZ = zone;
  try {
    return await run();
  } finally {
    if (before === undefined) delete process.env.TZ;
    else process.env.TZ = before;
  }
}

async function runFile(
  { unit, names }: UnitSelection,
  order: TestOrder | undefined,
  globals: object,
): Promise<RunEvent[]> {
  const tests = [];
  const test = (name: string, body: () => unknown) => {
    const line = Number(/:(\d+):\d+\)?$/.exec(new Error().stack.split('\n')[2])[1]);
    tests.push({ name, body, line });
  };
  try {
    await evaluate(unit, globals, {
      'node:test': { test, default: test },
      // Copies, so that a patch that replaces an assertion changes it for this file alone.
      'node:assert': copyOf(assert),
      'node:assert/strict': copyOf(assert.strict),
    });
  } catch (error) {
    return [{ type: 'broken', unit, message: describe(error) }];
  }
  const events: RunEvent[] = [];
  const chosen = tests.filter(({ name }) => names?.includes(name) ?? true);
  if (order && names) chosen.sort((one, other) => names.indexOf(one.name) - names.indexOf(other.name));
  for (const { name, body, line } of names ? chosen : inOrder(chosen, order, ({ name }) => name)) {
    try {
      await body();
      events.push({ type: 'test', unit, name, line, status: 'passed' });
    } catch (error) {
      events.push({ type: 'test', unit, name, line, status: 'failed', message: describe(error) });
    }
  }
  return events;
}

/** Runs an ES module and all that it imports, from the files as they are now. */
async function evaluate(path: string, globals: object, builtIns: Record<string, object>) {
  const modules = new Map();
  async function create(url: string) {
    if (url.startsWith('file:')) {
      const source = `const { ${Object.keys(globals)} } = import.meta; ${readFileSync(fileURLToPath(url), 'utf8')}`;
      const initializeImportMeta = (meta) => Object.assign(meta, globals, { url });
      return new SourceTextModule(source, { identifier: url, initializeImportMeta });
    }
    const exported = builtIns[url] ?? (await import(url));
    return new SyntheticModule(Object.keys(exported), function () {
      for (const [name, value] of Object.entries(exported)) this.setExport(name, value);
    });
  }
  const load = (url: string) => modules.get(url) ?? modules.set(url, create(url)).get(url);
  const entry = await load(pathToFileURL(path).href);
  await entry.link((specifier, { identifier }) => load(new URL(specifier, identifier).href));
  await entry.evaluate();
}

function copyOf(module: typeof assert.strict) {
  const copy = Object.assign((...args) => module(...args), module);
  return { ...copy, default: copy };
}

/** Without the frames of this repository's own code. */
function describe(error: Error) {
  const lines = `${error.stack ?? error}`.split('\n');
  return lines.filter((line) => !(/^\s+at /.test(line) && line.includes(`${ROOT}/`))).join('\n');
}
