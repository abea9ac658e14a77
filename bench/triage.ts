// How often triage is right, beside the plain rule: three reruns alone, and real if all three fail.
import { silent } from '../src/report/progress.ts';
import type { Failure } from '../src/report/report.ts';
import { startSupervisor } from '../src/system/supervisor.ts';
import { triage } from '../src/triage/triage.ts';
import { createMachine } from '../test/support/machine.ts';
import { NODE_IMPORTS, NODE_PROJECT, openerFor } from '../test/triage/real-project.ts';
import { type Behaviour, fails, passing, pollutedBy, type Spec, seeded, simulate } from '../test/triage/simulated.ts';
import { regressionTables } from './regressions.ts';

const RATES = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7];
const SIZES = [16, 64, 256, 1024, 4096];
const CASES_OF_EACH = 300;

interface Case {
  kind: 'real' | 'flaky' | 'order-dependent';
  rate?: number;
  polluters?: string[];
  failure: Failure;
}

const times = (count: number): number[] => Array.from({ length: count }, (_, index) => index);

async function classOf(others: Spec[], behaves: Behaviour, suiteMs = 5000) {
  const { tests, now, calls } = simulate([...others, { name: 'subject', behaves }], { suiteMs });
  const { failures } = await triage(tests, { quarantined: [], progress: silent, now });
  const failure = failures.find(({ name }) => name === 'subject');
  if (!failure) throw new Error('The subject did not fail.');
  return { failure, runs: calls.after + calls.alone + calls.suite - 1 };
}

/** Alone in a slow suite, among other failures in a quick one, or unable to pass without its neighbours. */
async function inSomeSetting(index: number, behaves: Behaviour): Promise<Failure> {
  const crowd = passing(4, 'broken').map((spec) => ({ ...spec, behaves: fails }));
  const needy: Behaviour = (setting) => (setting.earlier.length > 0 ? behaves(setting) : 'user is undefined');
  if (index % 10 === 0) return (await classOf(passing(20), needy)).failure;
  if (index % 10 < 4) return (await classOf([...passing(20), ...crowd], behaves, 500)).failure;
  return (await classOf(passing(20), behaves)).failure;
}

/** One polluter; or two that each suffice; or one that a later test cleans up after, and then another. */
function pollution(index: number, size: number): { polluters: string[]; behaves: Behaviour } {
  const random = seeded(`order ${size} ${index}`);
  const third = Math.floor(size / 3);
  const [early = '', cleaner = '', late = ''] = times(3).map((n) => `ok ${n * third + Math.floor(random() * third)}`);
  if (index % 4 === 0) {
    return { polluters: [early, late], behaves: ({ earlier }) => !earlier.includes(early) && !earlier.includes(late) };
  }
  if (index % 4 === 1) {
    const last = (earlier: string[]) => earlier.findLast((name) => [early, cleaner, late].includes(name));
    return { polluters: [early, late], behaves: ({ earlier }) => (last(earlier) ?? cleaner) === cleaner };
  }
  const only = `ok ${Math.floor(random() * size)}`;
  return { polluters: [only], behaves: pollutedBy(only) };
}

async function simulatedCases() {
  const cases: Case[] = [];
  const runsBySize = new Map<number, number>();
  for (const index of times(CASES_OF_EACH)) {
    cases.push({ kind: 'real', failure: await inSomeSetting(index, fails) });
    for (const rate of RATES) {
      const random = seeded(`flake ${rate} ${index}`);
      // A flake is triaged only on a day when it fails.
      const behaves: Behaviour = ({ count }) => count > 0 && random() >= rate;
      cases.push({ kind: 'flaky', rate, failure: await inSomeSetting(index, behaves) });
    }
    const size = SIZES[index % SIZES.length] ?? 0;
    const { polluters, behaves } = pollution(index, size);
    const { failure, runs } = await classOf(passing(size), behaves);
    cases.push({ kind: 'order-dependent', polluters, failure });
    runsBySize.set(size, Math.max(runs, runsBySize.get(size) ?? 0));
  }
  return { cases, runsBySize };
}

/** Twenty failures, the most that are each rerun. A flake counts its runs in a file and draws from their hash. */
async function casesOnNodeTest(): Promise<Case[]> {
  const planned: (Omit<Case, 'failure'> & { body: string })[] = [
    ...times(3).map(() => ({ kind: 'real' as const, body: 'assert.equal(1, 2)' })),
    ...[...RATES, ...RATES].map((rate) => ({ kind: 'flaky' as const, rate, body: `flake(t.name, ${rate})` })),
    ...times(3).map((n) => ({
      kind: 'order-dependent' as const,
      polluters: [`ok ${n * 3}`],
      body: `assert.ok(!ran.has(${n * 3}))`,
    })),
  ];
  const source = `${NODE_IMPORTS}import { createHash } from 'node:crypto';
    import { appendFileSync, statSync } from 'node:fs';
    function flake(name, rate) {
      appendFileSync(name, '.');
      const count = statSync(name).size;
      assert.ok(count > 1 && createHash('sha256').update(name + ' ' + count).digest().readUInt32BE() / 2 ** 32 >= rate);
    }
    const ran = new Set();
    for (let n = 0; n < 8; n++) test('ok ' + n, () => { ran.add(n); });
    ${planned.map(({ body }, index) => `test('case ${index}', (t) => ${body});`).join('\n')}`;

  const machine = createMachine();
  const { signal } = new AbortController();
  const supervisor = await startSupervisor({ env: machine.env, passEnv: [], sandbox: 'off', hidden: [], signal });
  try {
    const dir = machine.repository({ ...NODE_PROJECT, 'test/all.test.js': source });
    const { open } = await openerFor(machine, supervisor, dir);
    const { tests } = await open(machine.git(dir, 'rev-parse', 'HEAD'));
    const { failures } = await triage(tests, { quarantined: [], progress: silent });
    return planned.map((plan, index) => {
      const failure = failures.find(({ name }) => name === `case ${index}`);
      if (!failure) throw new Error(`Case ${index} did not fail.`);
      return { ...plan, failure };
    });
  } finally {
    await supervisor.close();
    machine.remove();
  }
}

interface Measure {
  title: string;
  among: (item: Case) => boolean;
  leash: (item: Case) => boolean;
  plain: (item: Case) => boolean;
  target?: { text: string; holds: (share: number) => boolean };
}

const plainlyReal = ({ failure }: Case): boolean => failure.reruns.every((result) => result === 'fail');
const sentToFixer = { leash: ({ failure }: Case) => failure.class === 'real', plain: plainlyReal };

const MEASURES: Measure[] = [
  {
    title: 'real failures quarantined',
    among: ({ kind }) => kind === 'real',
    leash: ({ failure }) => failure.class === 'flaky' || failure.class === 'order-dependent',
    plain: (item) => !plainlyReal(item),
    target: { text: 'none', holds: (share) => share === 0 },
  },
  {
    title: 'flakes sent to the fixer',
    among: ({ kind }) => kind === 'flaky',
    ...sentToFixer,
    target: { text: 'at most 1%', holds: (share) => share <= 0.01 },
  },
  { title: '… of those that fail 5 times in 10', among: ({ rate }) => rate === 0.5, ...sentToFixer },
  { title: '… of those that fail 7 times in 10', among: ({ rate }) => rate === 0.7, ...sentToFixer },
  {
    title: 'polluters named',
    among: ({ kind }) => kind === 'order-dependent',
    leash: ({ failure, polluters = [] }) => polluters.includes(`${failure.polluter}`),
    plain: () => false,
    target: { text: 'at least 95%', holds: (share) => share >= 0.95 },
  },
  {
    title: 'innocent tests named as polluters',
    among: () => true,
    leash: ({ failure, polluters = [] }) => failure.polluter !== null && !polluters.includes(failure.polluter),
    plain: () => false,
    target: { text: 'none', holds: (share) => share === 0 },
  },
];

function tableOf(cases: Case[]): string {
  const rows = MEASURES.map(({ title, among, leash, plain, target }) => {
    const chosen = cases.filter(among);
    const share = (rule: Measure['leash']): number => chosen.filter(rule).length / chosen.length;
    const cell = (rule: Measure['leash']): string =>
      `${chosen.filter(rule).length} (${(100 * share(rule)).toFixed(1)}%)`;
    if (target && !target.holds(share(leash)))
      throw new Error(`${title}: ${cell(leash)}; the target is ${target.text}.`);
    return `| ${title} | ${chosen.length} | ${cell(leash)} | ${cell(plain)} | ${target?.text ?? ''} |`;
  });
  return ['| | Cases | Leash | Three reruns alone | Target |', '|---|---|---|---|---|', ...rows].join('\n');
}

function growthTable(runsBySize: Map<number, number>): string {
  const runs = SIZES.map((size) => runsBySize.get(size) ?? 0);
  const overhead = SIZES.map((size, index) => (runs[index] ?? 0) - Math.log2(size));
  if (Math.max(...overhead) - Math.min(...overhead) > 1) throw new Error(`The runs are not logarithmic: ${runs}.`);
  return [
    `| Tests in the suite | ${SIZES.join(' | ')} |`,
    `|---|${'---|'.repeat(SIZES.length)}`,
    `| Most reruns to name and prove a polluter | ${runs.join(' | ')} |`,
  ].join('\n');
}

export async function run(): Promise<string> {
  const { cases, runsBySize } = await simulatedCases();
  const real = await casesOnNodeTest();
  return [
    `${cases.length} seeded cases through Leash's own triage. The tests, their runner and the clock are simulated. Flakes fail independently, at rates from 0.1 to 0.7; polluters always pollute.`,
    tableOf(cases),
    growthTable(runsBySize),
    await regressionTables(),
    `${real.length} seeded cases on the real node:test runner, with nothing simulated.`,
    tableOf(real),
  ].join('\n\n');
}
