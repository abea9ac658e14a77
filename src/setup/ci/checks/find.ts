// Finds a project's checks: lint, format, types, build and coverage. It runs nothing.
import { LeashError } from '../../../system/errors.ts';
import { firstOfEach } from '../../../system/groups.ts';
import { toolchainOf } from '../actions.ts';
import { type Command, commandsOf, withInner } from '../commands.ts';
import { Documents } from '../documents.ts';
import { quote } from '../draft.ts';
import { placeOf } from '../placement.ts';
import type { LeftOut } from '../reading.ts';
import { rolesOf } from '../roles.ts';
import { hasTests } from '../test-calls.ts';
import { type CheckLines, linesOf } from './lines.ts';
import { type Part, partsOf } from './parts.ts';
import { refusalOf } from './refusals.ts';
import { type Source, sourcesIn } from './sources.ts';
import { type JobSoFar, type Provided, supplyOf } from './supply.ts';
import { plainLine } from './tools.ts';

export interface FoundCheck extends CheckLines {
  /** The same for two commands that check the same thing. */
  identity: string;
  /** The lines that the config needs for its tools. */
  setup: string[];
  runnerSetup: string[];
}

export interface FoundChecks {
  checks: FoundCheck[];
  leftOut: LeftOut[];
  /** The commands and steps that were considered, named as in `leftOut`. */
  considered: Set<string>;
}

type Outcome = { labels: string[]; identity: string } & ({ check: FoundCheck } | LeftOut);

const MAX_CHECKS = 12;
const COMPARES = /\bgit (diff\b.*--(exit-code|quiet)|status\b.*(--porcelain|-s\b))/;
const PREPARES = /^(?!.*(clean|reset|docs|\brm |rimraf)).*\b(build|compile|generate|codegen|typegen)\b/;
const CHECKING_ACTION = /lint|pre-commit|clippy|prettier|ruff|mypy|staticcheck|fmt/;
const AN_ACTION = "It is an action, and Leash copies none. Put its tool's command under `checks`.";

export async function findChecks(provided: Provided): Promise<FoundChecks> {
  const dirs = provided.suites.map(({ dir }) => dir);
  const outcomes = (await sourcesIn(provided.root, dirs)).flatMap((source) => outcomesOf(source, provided));
  const found = firstOfEach(
    outcomes.flatMap((outcome) => ('check' in outcome ? outcome.check : [])),
    ({ identity }) => identity,
  );
  const refused = outcomes.flatMap((outcome) =>
    'why' in outcome &&
    !found.some(({ identity, run }) => identity === outcome.identity || outcome.what === `\`${run}\``)
      ? outcome
      : [],
  );
  const tooMany = `Leash takes at most ${MAX_CHECKS} checks. Add it yourself if it matters.`;
  return {
    checks: named(found.slice(0, MAX_CHECKS)),
    leftOut: [
      ...firstOfEach(refused, ({ what }) => what).map(({ what, why }) => ({ what, why })),
      ...found.slice(MAX_CHECKS).map(({ run }) => ({ what: `\`${run}\``, why: tooMany })),
    ],
    considered: new Set(outcomes.flatMap(({ labels }) => labels)),
  };
}

/** The identities of all that a command line of the config checks. */
export function identitiesIn(root: string, line: string, dir: string): string[] {
  const commands = commandsOf(new Documents(root), line, { source: 'workflow', dir, env: {} }, {}) ?? [];
  return commands.flatMap(withInner).flatMap((command) => partsOf(command, root).map(identityOf));
}

function identityOf({ kind, command, leaves, tool }: Part): string {
  const [{ dir } = command] = leaves;
  const lines = leaves.flatMap(({ calls }) => calls.map(plainLine)).join('\n');
  // A compiler's calls differ by their project. Those of the others mostly differ by how they print.
  if (tool) return `${dir} ${tool.name === 'tsc' ? lines : tool.name}`;
  return `${dir} ${kind === 'coverage' ? kind : (/^(go|cargo) \S+/.exec(lines)?.[0] ?? lines)}`;
}

function outcomesOf({ steps, problem, isInCi }: Source, provided: Provided): Outcome[] {
  const { root, setup } = provided;
  const job: JobSoFar = { installs: [], toolchains: {}, extras: isInCi ? [] : null };
  const inSetUp = new Set(setup.flatMap((line) => identitiesIn(root, line, '.')));
  const outcomes: Outcome[] = [];
  const builds: Command[] = [];
  let lastTests: Command[] = [];

  for (const [at, { step, commands }] of steps.entries()) {
    if (step.action && commands.length === 0) {
      Object.assign(job.toolchains, toolchainOf(new Documents(root), step));
      if (CHECKING_ACTION.test(step.action))
        outcomes.push({ labels: [step.label], identity: step.action, what: step.label, why: AN_ACTION });
      job.extras?.push(step.action);
    }
    const isCompared = steps
      .slice(at, at + 2)
      .some((each) => each.commands.flatMap(withInner).some(({ text }) => COMPARES.test(text)));
    for (const part of commands.flatMap((command) => partsOf(command, root))) {
      const { kind, command } = part;
      if (kind === 'tests') lastTests = [command];
      if (kind === 'tests' || inSetUp.has(identityOf(part))) continue;
      if (kind === 'other') {
        const { place } = placeOf(command, { gap: 'none', hasFolder: true });
        if (rolesOf(command).has('installs')) job.installs.push(...part.leaves);
        else if (place === 'setup' && !step.problem && PREPARES.test(command.text)) builds.push(command);
        else if (place !== 'nowhere') job.extras?.push(command.text);
        continue;
      }
      // A call that only reads the measurement needs the run of the tests that made it.
      const needsTests = kind === 'coverage' && !hasTests(command);
      const before = [...builds, ...(needsTests ? lastTests : [])];
      const needsOtherJob = job.extras?.includes('actions/download-artifact') || (needsTests && lastTests.length === 0);
      const why =
        problem ??
        step.problem ??
        step.condition?.message ??
        (needsOtherJob ? 'It may need what another job has made.' : refusalOf(part, root, isCompared));
      const result = why === undefined ? checkOf(part, before, provided, job) : { why };
      // A line that first looks for its package manager has no identity, so it is compared as text.
      if ('run' in result && result.dir === '.' && setup.includes(result.run)) continue;
      const labels = kind === 'coverage' ? [] : [step.label, ...[...commands, ...withInner(command)].map(quote)];
      const common = { labels, identity: identityOf(part) };
      outcomes.push('why' in result ? { ...common, what: quote(command), ...result } : { ...common, check: result });
      // Only JavaScript's tools read what a build has left.
      if (kind === 'build' && 'run' in result && part.leaves[0]?.source === 'package.json') builds.push(command);
    }
  }
  return outcomes;
}

function checkOf(part: Part, before: Command[], provided: Provided, job: JobSoFar): FoundCheck | { why: string } {
  try {
    const supplies = part.leaves.flatMap((leaf) =>
      (part.tool ? leaf.calls.filter((call) => part.tool?.call.test(plainLine(call))) : leaf.calls.slice(0, 1)).map(
        (call) => supplyOf(call, leaf, provided, job),
      ),
    );
    const additions = (key: 'setup' | 'runnerSetup'): string[] =>
      supplies.flatMap((supply) => ('why' in supply ? [] : (supply[key] ?? [])));
    return (
      supplies.find((supply) => 'why' in supply) ?? {
        ...linesOf(part, before, provided),
        identity: identityOf(part),
        setup: additions('setup'),
        runnerSetup: additions('runnerSetup'),
      }
    );
  } catch (error) {
    if (error instanceof LeashError) return { why: error.message };
    throw error;
  }
}

function named(checks: FoundCheck[]): FoundCheck[] {
  return checks.map((check, at) => {
    const earlier = checks.slice(0, at).filter(({ name }) => name === check.name).length;
    return earlier === 0 ? check : { ...check, name: `${check.name}-${earlier + 1}` };
  });
}
