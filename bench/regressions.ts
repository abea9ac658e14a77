// How often the comparison with the last green commit tells a new instability from an old flake.
import type { Failure } from '../src/report/report.ts';
import { type Behaviour, pollutedBy, seeded } from '../test/triage/simulated.ts';
import { flakyAt, simulateHistory } from '../test/triage/simulated-history.ts';

const RATES = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7];
const CASES_OF_EACH = 300;
const COMMITS = 8;

interface Case {
  kind: 'new' | 'old' | 'order' | 'first run';
  rate?: number;
  onlyInSuite?: boolean;
  culprit: string;
  /** After the first run, and once nothing is left to compare. */
  first: Failure;
  last: Failure;
  ms: number;
}

const stable: Behaviour = () => true;

async function caseOf(kind: Case['kind'], seed: string, broken: Behaviour): Promise<Case> {
  const from = kind === 'old' ? 0 : 1 + Math.floor(seeded(`culprit ${seed}`)() * COMMITS);
  const commits = Array.from({ length: COMMITS + 1 }, (_, index) => (index < from ? stable : broken));
  const history = simulateHistory(commits, { seed });
  let { failure: last, known, ms } = await history.run(COMMITS, 'fail');
  const first = last;
  while (known[0]?.undecided) {
    const next = await history.run(COMMITS);
    [last, known] = [next.failure ?? last, next.known];
  }
  return { kind, culprit: `c${from}`, first, last, ms };
}

async function simulatedCases(): Promise<Case[]> {
  const cases: Case[] = [];
  for (let index = 0; index < CASES_OF_EACH; index++) {
    cases.push(await caseOf('order', `order ${index}`, pollutedBy(`ok ${index % 20}`)));
    cases.push(await caseOf('first run', `first ${index}`, ({ count }) => count > 0));
    const onlyInSuite = index % 5 === 0;
    for (const kind of ['new', 'old'] as const) {
      for (const rate of RATES) {
        const seed = `${kind} ${rate} ${index}`;
        const flaky = flakyAt(rate, seed);
        const behaves: Behaviour = (setting) => (onlyInSuite && setting.earlier.length < 20) || flaky(setting);
        cases.push({ ...(await caseOf(kind, seed, behaves)), rate, onlyInSuite });
      }
    }
  }
  return cases;
}

type Rule = (item: Case) => boolean;

const isFrequent: Rule = ({ kind, rate = 0 }) => kind === 'new' && rate >= 0.3;
const isOld: Rule = ({ kind }) => kind === 'old';
/** One that failed every rerun is `real` before any comparison, and goes to the fixer. */
const staysRed = ({ introduced, class: kind }: Failure): boolean => introduced === true || kind === 'real';
const calledRegression: Rule = ({ last }) => staysRed(last);
const isReal: Rule = ({ last }) => last.class === 'real';
const hasCulprit: Rule = ({ last }) => last.culprit !== null;

const MEASURES: [title: string, among: Rule, counted: Rule, target?: { least?: number; most?: number }][] = [
  ['New instabilities of 3 in 10 or more, called regressions', isFrequent, calledRegression, { least: 95 }],
  ['… already by the first run', isFrequent, ({ first }) => staysRed(first), { least: 95 }],
  ['… of those that fail 3 times in 10', ({ kind, rate }) => kind === 'new' && rate === 0.3, calledRegression],
  ['… of those that fail only in the suite', (item) => isFrequent(item) && Boolean(item.onlyInSuite), calledRegression],
  ['… with the right culprit', isFrequent, ({ last, culprit }) => last.culprit === culprit],
  ['… with a wrong culprit', isFrequent, (item) => hasCulprit(item) && item.last.culprit !== item.culprit],
  [
    'New instabilities of 2 in 10, called regressions',
    ({ kind, rate }) => kind === 'new' && rate === 0.2,
    calledRegression,
  ],
  [
    'New instabilities of 1 in 10, called regressions',
    ({ kind, rate }) => kind === 'new' && rate === 0.1,
    calledRegression,
  ],
  ['Old flakes called regressions', isOld, ({ last }) => last.introduced === true, { most: 1 }],
  ['Old flakes sent to the fixer', isOld, isReal, { most: 1 }],
  ['New instabilities sent to the fixer', ({ kind }) => kind === 'new', isReal],
  [
    'New pollution, `real` with the right culprit',
    ({ kind }) => kind === 'order',
    (item) => isReal(item) && item.last.culprit === item.culprit,
    { least: 95 },
  ],
  [
    'New first-run failures, `real` with the right culprit',
    ({ kind }) => kind === 'first run',
    (item) => isReal(item) && item.last.culprit === item.culprit,
    { least: 95 },
  ],
];

export async function regressionTables(): Promise<string> {
  const cases = await simulatedCases();
  const rows = MEASURES.map(([title, among, counted, target]) => {
    const chosen = cases.filter(among);
    const count = chosen.filter(counted).length;
    const percent = (100 * count) / chosen.length;
    const cell = `${count} (${percent.toFixed(1)}%)`;
    const { least = 0, most = 100 } = target ?? {};
    const wanted = target ? (target.least ? `at least ${least}%` : `at most ${most}%`) : '';
    if (percent < least || percent > most) throw new Error(`${title}: ${cell}; the target is ${wanted}.`);
    return `| ${title} | ${chosen.length} | ${cell} | ${wanted} |`;
  });
  const medianSeconds = (among: Rule): number => {
    const sorted = cases
      .filter(among)
      .map(({ ms }) => ms)
      .sort((a, b) => a - b);
    return Math.round((sorted[sorted.length >> 1] ?? 0) / 1000);
  };
  return [
    `${cases.length} seeded histories of ${COMMITS} commits since the last green one, through the triage and the comparison with that commit. The tests, git and the clock are simulated.`,
    ['| | Cases | Leash | Target |', '|---|---|---|---|', ...rows].join('\n'),
    `The median comparison takes ${medianSeconds(isOld)} simulated seconds for an old flake, and ${medianSeconds(isFrequent)} for a regression and its culprit.`,
  ].join('\n\n');
}
