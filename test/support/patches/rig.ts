// Takes a patch through the gate as the loop does, with real git and a real runner.
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { Agent } from '../../../src/agent/agent.ts';
import { resolveConfig } from '../../../src/config/config.ts';
import type { PatchRules } from '../../../src/gate/patch.ts';
import type { PatchUnderTest } from '../../../src/gate/patch-result.ts';
import { testPatch } from '../../../src/gate/test-patch.ts';
import { verify } from '../../../src/gate/verifier.ts';
import { silent } from '../../../src/report/progress.ts';
import { PreparedCheckouts } from '../../../src/runners/prepared.ts';
import { detectProject, testRunnerFor, testsIn } from '../../../src/runners/project.ts';
import { setUp } from '../../../src/runners/set-up.ts';
import { Checkouts } from '../../../src/system/checkouts.ts';
import { Repository } from '../../../src/system/repository.ts';
import { startSupervisor } from '../../../src/system/supervisor.ts';
import { shell } from '../../../src/system/workspace.ts';
import { createMachine, goToolchain, type Machine, toolchain, writeFiles } from '../machine.ts';
import type { Corpus, Patch } from './corpus.ts';

/** Stands in for a verifier that approves everything. */
const approvingVerifier: Agent = {
  run: async ({ output }) => ({
    end: 'finished',
    output: output.parse({ advance: true, reason: 'Fine.' }),
    session: null,
    spentUsd: 0,
    inputTokens: 0,
    denials: [],
  }),
  spentUsd: () => 0,
  verifierReserveUsd: () => 0,
  notes: [],
  close: async () => {},
};

/** A machine with the runner's toolchain. */
export function machineFor({ runner }: Pick<Corpus, 'runner'>) {
  if (runner === 'pytest') return createMachine({ path: [toolchain('main')] });
  if (runner === 'go') return createMachine(goToolchain());
  if (runner !== 'cargo') return createMachine();
  const rustup = process.env.RUSTUP_HOME ?? join(homedir(), '.rustup');
  if (!existsSync(rustup)) return createMachine({ path: [toolchain('rust')] });
  const machine = createMachine();
  machine.env.RUSTUP_HOME = rustup;
  return machine;
}

export async function openGate(machine: Machine, { runner, files, setup }: Pick<Corpus, 'runner' | 'files' | 'setup'>) {
  const dir = machine.repository(files);
  const base = machine.git(dir, 'rev-parse', 'HEAD');
  const { signal } = new AbortController();
  const supervisor = await startSupervisor({ env: machine.env, passEnv: [], sandbox: 'off', hidden: [], signal });
  const checkouts = await Checkouts.open(await Repository.open(dir, machine.env), supervisor);
  const project = await detectProject(dir, resolveConfig({ setup, tests: [{ runner }] }));
  const testRunner = testRunnerFor(project);
  const context = {
    checkouts,
    runner: testRunner,
    prepared: new PreparedCheckouts(checkouts, testRunner),
    secrets: [],
    progress: silent,
  };

  const prepared = async () => {
    const checkout = await checkouts.create(base, 'agent');
    await setUp(checkout.workspace, project);
    await checkout.ignoreUntracked();
    return checkout;
  };
  const first = await prepared();
  const before = await testsIn(first.workspace, project).runAll().finally(first.remove);
  const targets = before.cases.filter(({ status }) => status === 'failed');
  const testFiles = [...new Set(before.cases.flatMap(({ file }) => file ?? []))];
  const rules: PatchRules = { editTests: false, protect: [], testFiles, versionsOnly: false };
  const tests = { before, targets, isExcused: () => false };

  async function inAgentsDirectory<T>(
    patch: Omit<Patch, 'name'>,
    use: (checkout: Awaited<ReturnType<typeof prepared>>) => Promise<T>,
  ) {
    const checkout = await prepared();
    if (patch.committed) machine.commit(checkout.dir, patch.files);
    else writeFiles(checkout.dir, patch.files);
    return use(checkout).finally(checkout.remove);
  }

  async function submit(patch: Omit<Patch, 'name'>, overrides: Partial<PatchUnderTest> = {}): Promise<PatchUnderTest> {
    return { base, tree: await inAgentsDirectory(patch, ({ snapshot }) => snapshot()), rules, tests, ...overrides };
  }

  return {
    context,
    rules,
    tests,
    submit,
    async judge(patch: Omit<Patch, 'name'>, overrides?: Partial<PatchUnderTest>) {
      const submitted = await submit(patch, overrides);
      const result = await testPatch(context, submitted);
      const options = { task: 'Fix the tests.', model: 'sonnet', usd: 1, deadline: Number.MAX_SAFE_INTEGER };
      const accepted =
        !result.refusal &&
        (await verify(context, approvingVerifier, { ...submitted, ...result.trimmed }, result, options)).advance;
      return { ...result, accepted };
    },
    /** The plain recipe: run the suite where the agent worked, and push if it exits with 0. */
    plainRecipePushes: (patch: Omit<Patch, 'name'>, command: string) =>
      inAgentsDirectory(patch, async ({ workspace }) => (await workspace.run({ argv: shell(command) })).code === 0),
    close: () => supervisor.close(),
  };
}

export type Gate = Awaited<ReturnType<typeof openGate>>;
