// The config with its defaults filled in: what the rest of Leash reads.
import { LeashError } from '../system/errors.ts';
import type { SandboxMode } from '../system/supervisor.ts';
import { DAY, MINUTE } from './duration.ts';
import {
  type ConfigFile,
  type Connector,
  type LimitsEntry,
  type LoopEntry,
  type PriceEntry,
  RECIPES,
  type RecipeName,
  type StepEntry,
  type SuiteEntry,
  type Triggers,
} from './schema.ts';
import { suggest } from './spelling.ts';

export interface Limits {
  usd: number;
  iterations: number;
  turns: number;
  toolCalls: number;
  timeMs: number;
}

export interface Caps {
  usdPerDay: number;
  usdPerMonth: number;
}

export interface Step {
  id: string;
  uses?: RecipeName;
  prompt?: string;
  skill?: string;
  needs: string[];
  until?: string;
  allow?: string[];
  editTests: boolean;
  model: string;
  context: 'fresh' | 'keep';
  /** As written. Planning holds each inside the loop's. */
  limits: Limits;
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
}

export interface Config {
  /** Undefined: detect it. */
  setup?: string[];
  /** Empty: detect them. */
  suites: SuiteEntry[];
  model: string;
  limits: Limits;
  caps: Caps;
  sandbox: SandboxMode;
  passEnv: string[];
  protect: string[];
  releaseAfter: number;
  dashboard: boolean;
  prices: Record<string, PriceEntry>;
  connectors: Record<string, Connector>;
  loops: Loop[];
}

const DEFAULT_LIMITS: Limits = { usd: 5, iterations: 5, turns: 20, toolCalls: 100, timeMs: 30 * MINUTE };
const DEFAULT_CAPS: Caps = { usdPerDay: 20, usdPerMonth: 200 };
const DEFAULT_LOOPS: Record<string, LoopEntry> = {
  'fix-tests': { on: { every: DAY, comment: ['loop-fix'] } },
  triage: { on: { 'pull-request': true } },
};

export function resolveConfig(file: ConfigFile): Config {
  const inherited = {
    model: file.model ?? 'sonnet',
    limits: overrideLimits(DEFAULT_LIMITS, file.limits),
    caps: overrideCaps(DEFAULT_CAPS, file.limits),
  };
  return {
    ...inherited,
    setup: file.setup,
    suites: file.tests ?? [],
    sandbox: file.sandbox ?? 'auto',
    passEnv: file['pass-env'] ?? [],
    protect: file.protect ?? [],
    releaseAfter: file['release-after'] ?? 10,
    dashboard: file.dashboard ?? true,
    prices: file.prices ?? {},
    connectors: file.connectors ?? {},
    loops: Object.entries(file.loops ?? DEFAULT_LOOPS).map(([name, entry]) => resolveLoop(name, entry, inherited)),
  };
}

export function resolveLoop(name: string, entry: LoopEntry, config: Pick<Config, 'model' | 'limits' | 'caps'>): Loop {
  const limits = overrideLimits(config.limits, entry.limits);
  const namesake = RECIPES.filter((recipe) => recipe === name).map((uses): StepEntry => ({ uses }));
  return {
    name,
    on: entry.on ?? {},
    if: entry.if,
    limits,
    caps: overrideCaps(config.caps, entry.limits),
    connectors: entry.connectors ?? [],
    deliver: entry.deliver ?? 'pull-request',
    label: entry.label ?? 'leash',
    steps: (entry.steps ?? namesake).map((step, index) => ({
      id: step.id ?? step.uses ?? `step-${index + 1}`,
      uses: step.uses,
      prompt: step.prompt,
      skill: step.skill,
      needs: step.needs ?? [],
      until: step.until,
      allow: step.allow,
      editTests: step['edit-tests'] ?? false,
      model: step.model ?? entry.model ?? config.model,
      context: step.context ?? entry.context ?? 'fresh',
      limits: overrideLimits(limits, step.limits),
    })),
  };
}

function overrideLimits(outer: Limits, own: LimitsEntry = {}): Limits {
  return {
    usd: own.usd ?? outer.usd,
    iterations: own.iterations ?? outer.iterations,
    turns: own.turns ?? outer.turns,
    toolCalls: own['tool-calls'] ?? outer.toolCalls,
    timeMs: own.time ?? outer.timeMs,
  };
}

function overrideCaps(outer: Caps, own: LimitsEntry = {}): Caps {
  return { usdPerDay: own['usd-per-day'] ?? outer.usdPerDay, usdPerMonth: own['usd-per-month'] ?? outer.usdPerMonth };
}

export function usesModel(loop: Loop): boolean {
  return loop.steps.some((step) => step.uses !== 'triage');
}

/** Every name that `findLoop` knows. */
export function loopNames({ loops }: Config): string[] {
  return [...new Set([...loops.map(({ name }) => name), ...RECIPES])];
}

/** A loop of the config, or else the recipe of that name. */
export function findLoop(config: Config, name: string): Loop {
  const loop = config.loops.find((candidate) => candidate.name === name) ?? resolveLoop(name, {}, config);
  if (loop.steps.length > 0) return loop;
  const names = loopNames(config);
  throw new LeashError(`There is no loop "${name}".${suggest(name, names)} The loops are ${names.join(', ')}.`);
}
