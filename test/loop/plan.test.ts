import { describe, expect, test } from 'vitest';
import { patchRulesOf } from '../../src/loop/patch-rules.ts';
import { parseConfig } from '../../src/recipes/index.ts';
import { dryRun } from '../../src/run/local/dry-run.ts';
import { loopFor, planSteps } from '../../src/run/plan.ts';

const configOf = (loop, rest = {}) =>
  parseConfig({ path: 'leash.yml', text: JSON.stringify({ loops: { mine: loop }, ...rest }) });
const request = { loop: 'mine', trigger: 'manual', job: { kind: 'steps' } } as const;
const planOf = (loop, asked = {}) => planSteps(loopFor(configOf(loop), { ...request, ...asked }));
const step = (id, fields = {}) => ({ id, prompt: `Do ${id}.`, ...fields });

describe('the graph', () => {
  test('runs each step after those that it needs, and otherwise as written', () => {
    const steps = [step('last', { needs: ['left', 'right'] }), step('right'), step('left')];
    expect(planOf({ steps }).map(({ id }) => id)).toEqual(['right', 'left', 'last']);
  });

  test('spells an upgrade out as two steps, and whoever needs it needs both', () => {
    const steps = [{ uses: 'upgrade', allow: 'package.json', 'edit-tests': true }, step('notes', { needs: 'upgrade' })];
    expect(planOf({ steps }).map((each) => ({ ...each, ...patchRulesOf(each, [], []) }))).toMatchObject([
      { id: 'upgrade', versionsOnly: true, editTests: false, allow: ['package.json'] },
      { id: 'upgrade-tests', versionsOnly: false, needs: ['upgrade'], editTests: false, allow: undefined },
      { id: 'notes', needs: ['upgrade', 'upgrade-tests'] },
    ]);
  });

  test.each([
    [[step('a', { needs: 'b' }), step('b', { needs: 'a' })], 'has a cycle in `needs`, so these can never start: a, b'],
    [[step('a', { needs: 'a' })], 'has a cycle'],
    [[step('build'), step('b', { needs: 'biuld' })], /"biuld", which is no step of this loop.*build/],
    [[{ uses: 'upgrade' }, step('upgrade-tests')], 'Give your own step another id'],
    [[{ uses: 'fixtests' }], /uses must be one of fix-tests, triage.*Did you mean "fix-tests"/],
    [[{ uses: 'babysit' }, step('more')], "must be its loop's only step"],
  ])('%j is a config error', (steps, message) => {
    expect(() => planOf({ steps })).toThrow(message);
  });

  test('a repository has at most 50 loops', () => {
    const loops = (length) => Object.fromEntries(Array.from({ length }, (_, n) => [`l${n}`, { steps: step('a') }]));
    expect(configOf({}, { loops: loops(50) }).loops).toHaveLength(50);
    expect(() => configOf({}, { loops: loops(51) })).toThrow('the most is 50');
  });
});

describe("a step's limits", () => {
  const loop = {
    limits: { usd: 3, iterations: 4 },
    steps: [
      step('plain'),
      step('thrifty', { limits: { usd: 1, iterations: 2 } }),
      step('greedy', { limits: { usd: 9, iterations: 9 } }),
    ],
  };

  test.each([
    ['stay inside the loop’s', {}, ['$3 x4', '$1 x2', '$3 x4']],
    ['are not raised by a flag', { limits: { usd: 8, iterations: 6 } }, ['$8 x6', '$1 x2', '$8 x6']],
    ['are lowered by a flag', { limits: { usd: 0.5, iterations: 1 } }, ['$0.5 x1', '$0.5 x1', '$0.5 x1']],
    ['are lowered by what is left of a budget', { budgetUsd: 2 }, ['$2 x4', '$1 x2', '$2 x4']],
    ['are not raised by a budget', { budgetUsd: 20 }, ['$3 x4', '$1 x2', '$3 x4']],
  ])('%s', (_, asked, expected) => {
    expect(planOf(loop, asked).map(({ limits }) => `$${limits.usd} x${limits.iterations}`)).toEqual(expected);
  });

  test('hold against a flag even where they equal the loop’s', () => {
    const same = { limits: { usd: 5 }, steps: [step('a', { limits: { usd: 5 } })] };
    expect(dryRun(configOf(same), { ...request, limits: { usd: 18 } }).maxUsd).toBe(5);
  });

  test('are not lowered in silence', () => {
    expect(dryRun(configOf(loop), request).notes).toEqual([
      "Step greedy gets its loop's `iterations: 4`, not 9. Raise the loop's limit for more.",
    ]);
  });
});

describe('a dry run', () => {
  const cheap = (id) => step(id, { limits: { usd: 0.5 } });

  test.each([
    ['the sum of the steps', { steps: [cheap('a'), cheap('b')] }, {}, 1],
    ["the loop's limit", { steps: [step('a'), step('b')] }, {}, 5],
    ['the daily cap', { steps: [step('a')] }, { limits: { 'usd-per-day': 2 } }, 2],
    ['nothing for triage', { steps: [{ uses: 'triage' }] }, {}, 0],
    ['the whole limit of a recipe that finds its jobs', { steps: [{ uses: 'babysit', limits: { usd: 1 } }] }, {}, 5],
  ])('gives %s as the most that it could cost', (_, loop, rest, usd) => {
    expect(dryRun(configOf(loop, rest), request).maxUsd).toBe(usd);
  });

  test('warns above four steps', () => {
    const notesFor = (ids) => dryRun(configOf({ steps: [...ids].map(cheap) }), request).notes;
    expect(notesFor('abcd')).toEqual([]);
    expect(notesFor('abcde')).toEqual([expect.stringContaining('This loop has 5 steps')]);
  });
});
