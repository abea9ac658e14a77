// The commands and their flags. Each loads its code only when it is used.
import { Command, CommanderError, InvalidArgumentError } from 'commander';
import type * as z from 'zod';
import { version } from '../../package.json';
import { count, dollars, duration } from '../config/values.ts';
import { createReport } from '../report/report.ts';
import { explain, Interrupted } from '../system/errors.ts';
import type { Invocation } from './invocation.ts';
import { type Result, show } from './terminal.ts';

type Finish = (result: Promise<Result>) => Promise<void>;

/** Returns the exit code. */
export async function runProgram(args: string[], cli: Invocation): Promise<number> {
  const asJson = args.includes('--json');
  let exitCode = 0;
  const program = new Command('leash')
    .description('Runs Claude Code unattended: tells flaky tests from real failures, and proposes proven fixes.')
    .version(version)
    .option('--json', 'print one JSON report, errors included; progress goes to standard error')
    .configureHelp({ showGlobalOptions: true })
    .addHelpText('after', '\nExit codes: 0 clean, proposed or skipped; 1 failing or stopped; 2 error.')
    .configureOutput({ writeOut: (text) => cli.stdout.write(text), writeErr: (text) => cli.stderr.write(text) })
    .exitOverride();
  const finish: Finish = async (result) => {
    exitCode = show(cli, await result, asJson);
  };
  for (const add of [addTestCommands, addRunCommands, addControlCommands, addSetupCommands]) add(program, cli, finish);

  try {
    await program.parseAsync(args, { from: 'user' });
    return exitCode;
  } catch (error) {
    if (!(error instanceof CommanderError)) {
      return show(
        cli,
        { report: createReport(error instanceof Interrupted ? 'stopped' : 'error', explain(error)) },
        asJson,
      );
    }
    // Commander has printed its help or complaint by now.
    if (error.exitCode === 0) return 0;
    const complaint = error.code === 'commander.help' ? 'Name a command.' : error.message.replace(/^error: /, '');
    return asJson ? show(cli, { report: createReport('error', complaint) }, asJson) : 2;
  }
}

function command(parent: Command, usage: string, description: string, ...examples: string[]): Command {
  const lines = examples.map((example) => `  leash ${example}`).join('\n');
  return parent.command(usage).description(description).addHelpText('after', `\nExample:\n${lines}`);
}

/** Flags take what the config's keys take. */
function parsedBy(schema: z.ZodType<number>): (text: string) => number {
  return (text) => {
    const parsed = schema.safeParse(text);
    if (!parsed.success) throw new InvalidArgumentError(`It ${parsed.error.issues[0]?.message}.`);
    return parsed.data;
  };
}

function addTestCommands(program: Command, cli: Invocation, finish: Finish): void {
  const tests = (): Promise<typeof import('./tests.ts')> => import('./tests.ts');
  command(program, 'triage', 'classify the failures of the working tree; needs no key', 'triage --base origin/main')
    .option('--reruns <n>', 'how often each failure is first rerun alone (default: 3)', parsedBy(count))
    .option('--confirm', 'go on rerunning what has only failed, as a run does before it pays for a fix')
    .option('--base <ref>', 'tell failures that are new since this commit from older ones')
    .option('--culprit', 'search the history for the commit that broke each real failure')
    .action(async (options) => finish((await tests()).triage(cli, options)));
  command(
    program,
    'hunt',
    'rerun the suite in varied conditions to find unstable tests; needs no key',
    'hunt --time 10m',
  )
    .option('--runs <n>', 'the most runs of the suite (default: 200, or as many as fit in --time)', parsedBy(count))
    .option(
      '--time <duration>',
      'the longest that it may take (default: 2m, or more for a slow suite)',
      parsedBy(duration),
    )
    .action(async (options) => finish((await tests()).hunt(cli, options)));
  command(
    program,
    'backtest',
    "replay this repository's past bug fixes through Leash; needs no key",
    'backtest --commits 5',
  )
    .option('--commits <n>', 'how many bug fixes to replay (default: 10)', parsedBy(count))
    .option('--live', 'let the real model try each bug, with the verifier; needs a key and costs money')
    .option(
      '--usd <dollars>',
      "with --live, the most that the whole backtest may spend (default: one run's limit)",
      parsedBy(dollars),
    )
    .action(async (options) => finish((await import('./backtest.ts')).backtest(cli, options)));
  command(program, 'test', 'run the suite as a CI check that excuses quarantined tests', 'test').action(async () =>
    finish((await tests()).test(cli)),
  );
}

function addRunCommands(program: Command, cli: Invocation, finish: Finish): void {
  const runs = (): Promise<typeof import('./runs.ts')> => import('./runs.ts');
  const withLimits = (run: Command): Command =>
    run
      .option('--dry-run', 'print the plan and the most that it could cost, and do nothing')
      .option('--retry', 'try again what is parked, or what a person turned down')
      .option('--edit-tests', 'let this run change existing tests, and accept a change to one that is waiting')
      .option('--usd <dollars>', 'the most that this run may spend', parsedBy(dollars))
      .option('--iterations <n>', 'the most iterations for each step', parsedBy(count))
      .option('--time <duration>', 'the longest that this run may take, such as 10m', parsedBy(duration));

  withLimits(command(program, 'run [loop]', 'run a loop once on HEAD (default: fix-tests)', 'run --usd 2')).action(
    async (loop, options) => finish((await runs()).run(cli, loop ?? 'fix-tests', options)),
  );
  withLimits(
    command(
      program,
      'goal <prompt...>',
      'iterate until a command passes',
      'goal "Fix the type errors" --until "npx tsc"',
    ),
  )
    .requiredOption('--until <command>', 'the command that must pass in a clean checkout')
    .action(async (words, options) => finish((await runs()).goal(cli, words, options)));
  command(
    program,
    'loop [interval] [prompt...]',
    "repeat a prompt, a /skill or a named loop in the foreground; with no interval, at the agent's pace",
    'loop 30m fix-tests',
    'loop "Fix one lint warning" every 2 hours --usd 10',
  )
    .option('--watch <command>', 'run whenever this command prints something, instead of on a clock')
    .option('--if <command>', 'skip a run, at no cost, unless this command passes')
    .option('--usd <dollars>', 'the budget of the whole loop (default: the daily cap)', parsedBy(dollars))
    .action(async (first, rest, options) =>
      finish((await import('./loop.ts')).loop(cli, [first ?? '', ...rest], options)),
    );
  command(program, 'publish [run]', 'publish a finished run again, at no cost (default: the last)', 'publish').action(
    async (runId) => finish((await runs()).publishAgain(cli, runId)),
  );
}

function addControlCommands(program: Command, cli: Invocation, finish: Finish): void {
  const control = (): Promise<typeof import('./control.ts')> => import('./control.ts');
  command(program, 'status', 'show live runs, next runs, spend, proposals and quarantine', 'status --json').action(
    async () => finish((await control()).status(cli)),
  );
  command(program, 'stop [loop]', 'pause one loop or all, and end their live runs', 'stop fix-tests').action(
    async (loop) => finish((await control()).stop(cli, loop)),
  );
  command(program, 'resume [loop]', 'undo a stop', 'resume').action(async (loop) =>
    finish((await control()).resume(cli, loop)),
  );

  const quarantine = command(program, 'quarantine', 'see or change the quarantine', 'quarantine list');
  command(quarantine, 'list', 'list the quarantined tests', 'quarantine list').action(listQuarantine);
  command(quarantine, 'add <name>', 'quarantine a test', 'quarantine add "cart adds tax" --reason "Needs the network"')
    .option('--file <path>', "only the test in this file, from the repository's root")
    .option('--reason <text>', 'why, for the record')
    .action(async (name, options) => finish((await control()).quarantine(cli, { name, ...options })));
  command(quarantine, 'remove <name>', 'release a test', 'quarantine remove "cart adds tax"')
    .option('--file <path>', "only the test in this file, from the repository's root")
    .action(async (name, options) => finish((await control()).release(cli, { name, ...options })));
  quarantine.action(listQuarantine);

  async function listQuarantine(): Promise<void> {
    await finish((await control()).listQuarantine(cli));
  }
}

function addSetupCommands(program: Command, cli: Invocation, finish: Finish): void {
  const setup = (): Promise<typeof import('./setup.ts')> => import('./setup.ts');
  command(program, 'init', 'write the config and the workflow', 'init --vendor')
    .option('--action <owner/repo@ref>', 'where the Action is published')
    .option('--vendor', 'copy the Action into this repository instead')
    .option('--app', 'leave events to the Leash App')
    .option('--no-app', 'let the workflow hear events again')
    .option('--app-token', "use an App's token, so that CI runs on fix pull requests")
    .option('--no-app-token', "use the workflow's own token again")
    .option('--required-check', 'also write a test workflow that a branch rule can require')
    .option('--force', 'replace a workflow that has been edited')
    .action(async (options) => finish((await setup()).init(cli, options)));
  command(program, 'doctor', 'check the set-up, and say how to fix it', 'doctor').action(async () =>
    finish((await setup()).doctor(cli)),
  );
  command(program, 'serve', "start the GitHub App, configured by Probot's environment variables", 'serve').action(
    async () => (await import('../app/serve.ts')).serve(cli.env),
  );
}
