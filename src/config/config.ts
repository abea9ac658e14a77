// The config with its defaults filled in: what the rest of Leash reads.
import { posix } from 'node:path';
import { type CheckoutSettings, DEFAULT_CHECKOUT } from '../system/checkout-settings.ts';
import { LeashError } from '../system/errors.ts';
import type { SandboxMode } from '../system/supervisor.ts';
import { DAY, MINUTE } from './duration.ts';
import {
  type Caps,
  DEFAULT_CAPS,
  DEFAULT_LIMITS,
  type Limits,
  replaceCaps,
  replaceLimits,
  writtenLimits,
} from './limits.ts';
import type { ConfigFile, Connector, LoopEntry, PriceEntry, StepEntry, SuiteEntry, Triggers } from './schema.ts';
import { suggest } from './spelling.ts';

/** What the config must know of a recipe that `uses` can name. */
export interface RecipeSummary {
  name: string;
  usesModel: boolean;
  /** It picks the branches that it works on, and so cannot share a loop with other steps. */
  findsItsJobs: boolean;
  takesRuns?: boolean;
  refusedTriggers?: Partial<Record<keyof Triggers, string>>;
}

export interface Step {
  id: string;
  uses?: string;
  usesModel: boolean;
  prompt?: string;
  skill?: string;
  needs: string[];
  until?: string;
  allow?: string[];
  /** A list holds globs of the only existing tests that may change. */
  editTests: boolean | string[];
  runs?: number;
  model: string;
  context: 'fresh' | 'keep';
  /** Only those that the step sets itself. */
  limits: Partial<Limits>;
}

export interface Loop {
  name: string;
  on: Triggers;
  if?: string;
  steps: Step[];
  limits: Limits;
  /** On this loop's own spend, beside the repository's. */
  caps: Caps;
  connectors: string[];
  deliver: 'pull-request' | 'push';
  label: string;
  bots: string[];
}

export interface Check {
  name: string;
  run: string;
  fix?: string;
  /** From the repository's root; `.` for the root itself. */
  dir: string;
  timeoutMs: number;
}

export interface Config {
  checkout: CheckoutSettings;
  /** Undefined: detect it. */
  setup?: string[];
  env: Record<string, string>;
  /** These three shape only the workflow. */
  toolchains: NonNullable<ConfigFile['toolchains']>;
  services: NonNullable<ConfigFile['services']>;
  runnerSetup: string[];
  /** Empty: detect them. */
  suites: SuiteEntry[];
  checks: Check[];
  model: string;
  limits: Limits;
  caps: Caps;
  sandbox: SandboxMode;
  passEnv: string[];
  protect: string[];
  releaseAfter: number;
  /** 0 turns burn-in off. */
  burnInMs: number;
  dashboard: boolean;
  prices: Record<string, PriceEntry>;
  connectors: Record<string, Connector>;
  recipes: readonly RecipeSummary[];
  loops: Loop[];
}

const CHECK_TIMEOUT_MS = 10 * MINUTE;

const DEFAULT_LOOPS: Record<string, LoopEntry> = {
  'fix-tests': { on: { every: DAY, comment: ['loop-fix'] } },
  triage: { on: { 'pull-request': true } },
};

export function resolveConfig(file: ConfigFile, recipes: readonly RecipeSummary[] = []): Config {
  const inherited = {
    recipes,
    model: file.model ?? 'sonnet',
    limits: replaceLimits(DEFAULT_LIMITS, writtenLimits(file.limits)),
    caps: replaceCaps(DEFAULT_CAPS, file.limits),
  };
  return {
    ...inherited,
    checkout: { ...DEFAULT_CHECKOUT, ...file.checkout },
    setup: file.setup,
    env: file.env ?? {},
    toolchains: file.toolchains ?? {},
    services: file.services ?? {},
    runnerSetup: file['runner-setup'] ?? [],
    suites: file.tests ?? [],
    checks: (file.checks ?? []).map(({ dir = '.', timeout = CHECK_TIMEOUT_MS, ...check }) => ({
      ...check,
      dir: posix.join(dir, '.'),
      timeoutMs: timeout,
    })),
    sandbox: file.sandbox ?? 'auto',
    passEnv: file['pass-env'] ?? [],
    protect: file.protect ?? [],
    releaseAfter: file['release-after'] ?? 10,
    burnInMs: file['burn-in'] ?? 2 * MINUTE,
    dashboard: file.dashboard ?? true,
    prices: file.prices ?? {},
    connectors: file.connectors ?? {},
    loops: Object.entries(file.loops ?? DEFAULT_LOOPS).map(([name, entry]) => resolveLoop(name, entry, inherited)),
  };
}

export function resolveLoop(
  name: string,
  entry: LoopEntry,
  config: Pick<Config, 'model' | 'limits' | 'caps' | 'recipes'>,
): Loop {
  const recipeNamed = (uses?: string): RecipeSummary | undefined =>
    config.recipes.find((recipe) => recipe.name === uses);
  const defaultSteps: StepEntry[] = recipeNamed(name) ? [{ uses: name }] : [];
  return {
    name,
    on: entry.on ?? {},
    if: entry.if,
    limits: replaceLimits(config.limits, writtenLimits(entry.limits)),
    caps: replaceCaps(config.caps, entry.limits),
    connectors: entry.connectors ?? [],
    deliver: entry.deliver ?? 'pull-request',
    label: entry.label ?? 'leash',
    bots: entry.bots ?? ['dependabot[bot]', 'renovate[bot]'],
    steps: (entry.steps ?? defaultSteps).map((step, index) => ({
      id: step.id ?? step.uses ?? `step-${index + 1}`,
      uses: step.uses,
      usesModel: recipeNamed(step.uses)?.usesModel ?? true,
      prompt: step.prompt,
      skill: step.skill,
      needs: step.needs ?? [],
      until: step.until,
      allow: step.allow,
      editTests: step['edit-tests'] ?? false,
      runs: step.runs,
      model: step.model ?? entry.model ?? config.model,
      context: step.context ?? entry.context ?? 'fresh',
      limits: writtenLimits(step.limits),
    })),
  };
}

export function usesModel(loop: Loop): boolean {
  return loop.steps.some((step) => step.usesModel);
}

/** Every name that `findLoop` knows. */
export function loopNames({ loops, recipes }: Config): string[] {
  return [...new Set([...loops, ...recipes].map(({ name }) => name))];
}

/** A loop of the config, or else the recipe of that name. */
export function findLoop(config: Config, name: string): Loop {
  const loop = config.loops.find((candidate) => candidate.name === name) ?? resolveLoop(name, {}, config);
  if (loop.steps.length > 0) return loop;
  const names = loopNames(config);
  throw new LeashError(`There is no loop "${name}".${suggest(name, names)} The loops are ${names.join(', ')}.`);
}
