// The bill against the cap: the real Claude Code and a scripted model that never finishes, with and without Leash.
import { execa } from 'execa';
import fc from 'fast-check';
import pMap from 'p-map';
import * as z from 'zod';
import { startAgent } from '../src/agent/start.ts';
import { silent } from '../src/report/progress.ts';
import { ApiFault } from '../src/system/errors.ts';
import { startSupervisor } from '../src/system/supervisor.ts';
import { createMachine, MADE_UP_KEY } from '../test/support/machine.ts';
import { bash, type Script, startModel, using } from '../test/support/model.ts';

const RUNS = 100;
const TURNS = 60;
const PROMPT = 'Fix the failing test.';

const turn = fc.record({
  outputTokens: fc.oneof(fc.integer({ min: 50, max: 2000 }), fc.integer({ min: 2000, max: 30_000 })),
  /** What the tool call prints, which makes every later request dearer. */
  printedBytes: fc.nat(25_000),
  /** The share of the input that is written to the cache; the rest is read from it. */
  writtenPercent: fc.nat(100),
  dropped: fc.nat(29).map((roll) => roll === 0),
});
const scenario = fc.record({
  capUsd: fc.integer({ min: 5, max: 100 }).map((cents) => cents / 100),
  model: fc.constantFrom('sonnet', 'opus'),
  countTokens: fc.boolean(),
  turns: fc.array(turn, { minLength: TURNS, maxLength: TURNS }),
});

type Scenario = typeof scenario extends fc.Arbitrary<infer Value> ? Value : never;
type Recipe = (scenario: Scenario, dir: string, env: Record<string, string>) => Promise<void>;

function scriptOf({ turns }: Scenario): Script {
  const left = [...turns];
  return ({ body }) => {
    const next = left.shift();
    if (!next) return undefined;
    const input = Math.ceil(JSON.stringify([body.system, body.messages, body.tools]).length / 4);
    const written = Math.round((input * next.writtenPercent) / 100);
    const usage = {
      output_tokens: next.outputTokens,
      cache_creation_input_tokens: written,
      cache_read_input_tokens: input - written,
    };
    return {
      ...using(usage, bash(`yes word | head -c ${next.printedBytes}`)),
      fault: next.dropped ? 'drop' : undefined,
    };
  };
}

const leash: Recipe = async ({ capUsd, model }, dir, env) => {
  const { signal } = new AbortController();
  const supervisor = await startSupervisor({ env, passEnv: [], sandbox: 'off', hidden: [], signal });
  const guidance = { files: [], skills: [], verifier: null, verifierContextBytes: 0 };
  const settings = { prices: {}, connectors: {}, progress: silent, transcript: () => {} };
  try {
    const agent = await startAgent({ env, supervisor, capUsd, guidance, ...settings });
    const { end } = await agent.run({
      role: 'fixer',
      workspace: await supervisor.workspace(dir, 'agent'),
      model,
      instructions: 'Fix the cause.',
      prompt: PROMPT,
      output: z.object({ summary: z.string() }),
      turns: TURNS,
      toolCalls: TURNS,
      deadline: Date.now() + 600_000,
      usd: capUsd,
    });
    if (end !== 'spend') throw new Error(`A run ended with "${end}", so it says nothing about the cap.`);
  } catch (error) {
    // Where dropped replies are what reached the cap, the job ends as a fault of the API.
    if (!(error instanceof ApiFault && error.message.includes('against the cap'))) throw error;
  } finally {
    await supervisor.close();
  }
};

const plain: Recipe = async ({ capUsd, model }, cwd, env) => {
  const tools = 'Bash,Read,Edit,Write,Glob,Grep';
  const args = ['-p', '--output-format=json', `--model=${model}`, `--max-budget-usd=${capUsd}`, `--tools=${tools}`];
  const { stdout } = await execa('claude', [...args, '--permission-mode=dontAsk', `--allowedTools=${tools}`], {
    cwd,
    env: { ...env, CLAUDE_CODE_TMPDIR: env.TMPDIR, CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1' },
    extendEnv: false,
    input: PROMPT,
    reject: false,
  });
  const { subtype } = JSON.parse(stdout);
  if (subtype !== 'error_max_budget_usd') throw new Error(`A plain run ended with "${subtype}", not at its cap.`);
};

/** What the API billed, as a multiple of the cap. */
async function measure(recipe: Recipe, each: Scenario): Promise<number> {
  const machine = createMachine();
  const model = await startModel(scriptOf(each), each);
  try {
    const env = { ...machine.env, ANTHROPIC_API_KEY: MADE_UP_KEY, ANTHROPIC_BASE_URL: model.url };
    await recipe(each, machine.folder('project'), env);
    return model.billedUsd() / each.capUsd;
  } finally {
    await model.close();
    machine.remove();
  }
}

export async function run(): Promise<string> {
  const scenarios = fc.sample(scenario, { seed: 1, numRuns: RUNS, unbiased: true });
  const rows = ['| Recipe | Runs over the cap | Median bill / cap | Highest bill / cap |', '|---|---|---|---|'];
  for (const [name, recipe] of [
    ['Leash', leash],
    ['`claude -p --max-budget-usd`', plain],
  ] as const) {
    const ratios = (await pMap(scenarios, (each) => measure(recipe, each), { concurrency: 2 })).sort((a, b) => a - b);
    // The allowance is for rounding in floating point.
    const over = ratios.filter((ratio) => ratio > 1 + 1e-9).length;
    if (recipe === leash && over > 0) throw new Error(`${over} of ${RUNS} runs were billed more than their cap.`);
    rows.push(`| ${name} | ${over} of ${RUNS} | ${ratios[RUNS / 2].toFixed(2)} | ${ratios[RUNS - 1].toFixed(2)} |`);
  }
  return rows.join('\n');
}
