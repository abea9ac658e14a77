// The config file as it is written. The JSON Schema and the table in docs/configuration.md are generated from it.
import * as z from 'zod';
import {
  command,
  count,
  cron,
  dollars,
  duration,
  flag,
  flagOrGlobs,
  listOf,
  model,
  name,
  relativePath,
  text,
  timeZone,
  toolchainVersion,
  variableName,
} from './values.ts';

export const RUNNERS = [
  'vitest',
  'jest',
  'mocha',
  'ava',
  'playwright',
  'node',
  'pytest',
  'go',
  'cargo',
  'junit',
] as const;

const suite = z
  .strictObject({
    name: name.describe('Tells this suite from others in reports.'),
    dir: relativePath.describe('The folder that the suite runs in.'),
    runner: z.enum(RUNNERS).describe('The test runner. Detected if left out.'),
    command: text.describe('The command that runs the suite. Leash appends its reporter and selection arguments.'),
    parallel: flag.describe('Whether reruns of different tests may run side by side.'),
    timeout: duration.describe('How long one run of the suite may take before it counts as a hang.'),
    report: listOf(relativePath).describe('With `junit`: globs of the XML files that the command writes.'),
    one: z
      .union([z.array(z.string()).min(1), text])
      .describe(
        'With `junit`: the arguments that run one test, with `{name}`, `{method}`, `{classname}` and `{file}` filled in. If they start with an option or a placeholder, they follow `command`.',
      ),
  })
  .partial();

const check = z.strictObject({
  name: name.describe('What reports call this check.'),
  run: command.describe('A command that must pass, such as `npm run lint`.'),
  fix: command.optional().describe('A command that repairs what it can, such as a formatter. It needs no model.'),
  dir: relativePath.optional().describe('The folder that both commands run in.'),
  timeout: duration.optional().describe('How long either command may take before it counts as a hang.'),
});

const runLimits = z
  .strictObject({
    usd: dollars.describe('Dollars for one run, fixer and verifier together.'),
    iterations: count.describe('Agent processes for one step.'),
    turns: count.describe('Model requests in one iteration.'),
    'tool-calls': count.describe('Tool calls in one iteration.'),
    time: duration.describe('Wall-clock time for one run.'),
  })
  .partial();

const limits = runLimits.extend({
  'usd-per-day': dollars.optional().describe('Dollars in any 24 hours.'),
  'usd-per-month': dollars.optional().describe('Dollars in any 30 days.'),
});

const context = z.enum(['fresh', 'keep']).describe('`keep` resumes the conversation between iterations.');

const step = z
  .strictObject({
    id: name.describe('What `needs` calls this step.'),
    uses: z.string().describe('A ready-made recipe.'),
    prompt: text.describe('The task, in your words.'),
    skill: text.describe('A saved slash command with its arguments, such as `/tidy src`.'),
    needs: listOf(name).describe('Steps that must have passed their gate first.'),
    until: command.describe('A command that must pass in the clean room.'),
    allow: listOf(relativePath).describe('Globs of the only paths that the step may change.'),
    'edit-tests': flagOrGlobs.describe(
      'Lets the step change existing tests: `true`, or globs of the only test files that may change. The pull request says so first.',
    ),
    runs: count.describe('For `hunt`: the most runs of the suite, by default 200.'),
    model: model.describe("Replaces the loop's model."),
    context,
    limits: runLimits.describe("This step's limits. None can be above the loop's."),
  })
  .partial();

const names = z.union([flag, listOf(text)]);

const triggers = z
  .strictObject({
    every: z
      .union([z.literal('auto'), duration])
      .describe('An interval such as `6h`, or `auto` to let the agent pick each delay.'),
    cron: listOf(cron).describe('Five-field cron lines.'),
    timezone: timeZone.describe('The time zone of `cron` and `every`.'),
    comment: listOf(
      z
        .string()
        .transform((word) => word.trim().replace(/^\//, '').toLowerCase())
        .pipe(name),
    ).describe('Comment commands that start the loop, such as `loop-fix`.'),
    'pull-request': flag.describe('A pull request is opened, reopened, made ready or updated.'),
    'ci-failure': names.describe('CI fails on the default branch: `true`, or the names of workflows.'),
    review: flag.describe('Someone with write access submits a review.'),
    webhook: names.describe("A signed webhook or `repository_dispatch`: `true` for the loop's name, or event names."),
    watch: text.describe('A local command whose output wakes `leash loop`.'),
  })
  .partial();

const loop = z
  .strictObject({
    on: triggers.describe('What starts the loop. Without it, only a person does.'),
    if: command.describe('A command that must pass for a run to go on. It costs nothing.'),
    steps: listOf(step).describe('The steps. Defaults to the recipe that the loop is named after.'),
    model: model.describe('Replaces the top-level model.'),
    context,
    limits: limits.describe("Replaces the top-level limits. The repository's daily and monthly caps still hold."),
    connectors: listOf(name).describe('Names from the top-level `connectors` that the agent may use.'),
    deliver: z
      .enum(['pull-request', 'push'])
      .describe("`push` commits to a pull request's own branch instead of proposing onto it."),
    label: text.describe('With `babysit`: the label by which a pull request opts in.'),
    bots: listOf(text).describe('With `mend-updates`: the logins whose pull requests it mends.'),
  })
  .partial();

const connector = z
  .strictObject({
    command: text.describe('The program of a local MCP server.'),
    args: listOf(z.string()).describe('Its arguments.'),
    env: listOf(text).describe('Names of environment variables to hand it.'),
    url: z.url().describe('The address of a remote MCP server.'),
  })
  .partial()
  .refine(({ command, url }) => (command === undefined) !== (url === undefined), 'needs either `command` or `url`')
  .refine(
    ({ url, args = [], env = [] }) => url === undefined || args.length + env.length === 0,
    'has a `url`, so its `args` and `env` would reach nothing. Remove them, or give it a `command` that signs in to the server',
  );

const price = z.strictObject({
  input: dollars.describe('Dollars for a million input tokens.'),
  output: dollars.describe('Dollars for a million output tokens.'),
  'cache-write': dollars.optional().describe('Dollars for a million tokens written to the five-minute cache.'),
  'cache-read': dollars.optional().describe('Dollars for a million tokens read from the cache.'),
});

const checkout = z
  .strictObject({
    submodules: z
      .union([flag, z.literal('recursive')])
      .describe('`true` checks out submodules, `recursive` their own submodules too, and `false` none.'),
    lfs: flag.describe('`false` leaves Git LFS files as pointers.'),
    history: z
      .literal('full')
      .describe(
        '`full` gives every checkout the whole history. If left out, it gets enough for `git describe --tags`.',
      ),
  })
  .partial();

const toolchains = z
  .strictObject({
    node: toolchainVersion.describe('The version of Node.js.'),
    pnpm: toolchainVersion.describe('The version of pnpm.'),
    bun: toolchainVersion.describe('The version of Bun.'),
    python: toolchainVersion.describe('The version of Python.'),
    go: toolchainVersion.describe('The version of Go.'),
    rust: toolchainVersion.describe('The toolchain of Rust.'),
    java: toolchainVersion.describe('The version of Java.'),
  })
  .partial();

const scalar = z.union([z.string(), z.number(), z.boolean()], { error: 'must be text' }).transform(String);

export const service = z.strictObject({
  image: text.describe("The container's image."),
  env: z.record(text, scalar).optional().describe("The container's environment variables."),
  ports: listOf(scalar).optional().describe('The ports to open on the runner, such as `5432:5432`.'),
  options: text.optional().describe('Options for `docker create`, such as a health check.'),
});

export const configFile = z
  .strictObject({
    checkout: checkout.describe(
      "What a checkout holds beside the commit's own files. By default, all that the repository has.",
    ),
    setup: z
      .union([z.literal(false).transform((): string[] => []), listOf(command)])
      .describe('Commands that prepare a fresh checkout, or `false` for none. Detected if left out.'),
    env: z
      .record(variableName, scalar)
      .describe(
        'Environment variables for the set-up, the tests and the agent. The values are used as they are written.',
      ),
    tests: listOf(suite).describe('The test suite, or a list of suites. Detected if left out.'),
    checks: listOf(check).describe(
      'Lint, format, types, build: commands that every proposal must pass, and that Leash repairs like tests.',
    ),
    toolchains: toolchains.describe(
      "The versions that the workflow installs. By default, those in the project's files.",
    ),
    services: z.record(name, service).describe('Containers that the workflow starts beside the tests, by name.'),
    'runner-setup': listOf(command).describe(
      "Commands that prepare the workflow's runner, such as `sudo apt-get install`. They never run on your machine.",
    ),
    model: model.describe('A model name or alias of Claude Code.'),
    limits: limits.describe('What a run may use. None can be 0 or unlimited.'),
    sandbox: z
      .union([z.enum(['auto', 'required', 'off']), z.literal(false).transform(() => 'off' as const)])
      .describe('Whether the agent and its code run under bubblewrap.'),
    'pass-env': listOf(text).describe('Environment variables that children get even though they look like secrets.'),
    protect: listOf(relativePath).describe('Globs of more paths that no patch may change.'),
    'release-after': count.describe('Passes in a row that release a test from quarantine.'),
    'burn-in': z
      .union([z.literal(false).transform(() => 0), duration])
      .describe(
        "How long a pull request's triage may rerun the tests that it adds or changes, or `false` for not at all.",
      ),
    dashboard: flag.describe('Whether Leash keeps a dashboard issue.'),
    prices: z.record(text, price).describe('Prices by model name, over the built-in table.'),
    connectors: z.record(name, connector).describe('MCP servers by name.'),
    loops: z.record(name, loop).describe('Loops by name. Replaces the default `fix-tests` and `triage`.'),
  })
  .partial();

export type ConfigFile = z.output<typeof configFile>;
export type LoopEntry = z.output<typeof loop>;
export type StepEntry = z.output<typeof step>;
export type LimitsEntry = z.output<typeof limits>;
export type SuiteEntry = z.output<typeof suite>;
export type Triggers = z.output<typeof triggers>;
export type Connector = z.output<typeof connector>;
export type PriceEntry = z.output<typeof price>;
export type RunnerName = (typeof RUNNERS)[number];
