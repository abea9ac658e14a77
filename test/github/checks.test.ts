import { expect, test } from 'vitest';
import { type Annotation, publishCheck } from '../../src/github/checks.ts';
import { rateLimit } from '../support/github/faults.ts';
import { useRig } from './rig.ts';

async function useCheck() {
  const rig = await useRig();
  const sha = rig.repo.sha() ?? '';
  return {
    ...rig,
    check: { name: 'Leash', sha, conclusion: 'neutral', title: '1 flaky test', summary: 'Details' } as const,
  };
}

test('a check takes any number of annotations and text of any length', async () => {
  const { github, fake, repo, check } = await useCheck();
  const annotations = Array.from(
    { length: 101 },
    (_, index): Annotation => ({
      path: 'cart.test.js',
      line: index + 1,
      level: 'failure',
      title: '🛒'.repeat(200),
      message: index === 0 ? '語'.repeat(30_000) : '',
    }),
  );
  const button = {
    label: 'Fix',
    description: 'Have Leash fix the failures that this change introduced',
    identifier: 'fix',
  };
  expect(await publishCheck(github, { ...check, summary: '語語語\n'.repeat(10_000), annotations, button })).toBe(
    'check',
  );

  expect(repo.checks).toMatchObject([{ conclusion: 'neutral', actions: [{ identifier: 'fix' }] }]);
  expect(repo.checks[0]?.annotations.map(({ start_line }) => start_line)).toEqual(annotations.map(({ line }) => line));
  expect(repo.checks[0]?.annotations[0]?.title).toBe(`${'🛒'.repeat(127)}…`);
  expect(fake.writes()).toHaveLength(3);
});

test.each([
  ['neutral', 'success'],
  ['failure', 'failure'],
] as const)('with a user’s token, a %s check becomes a %s status', async (conclusion, state) => {
  const { as, fake, repo, check } = await useCheck();
  expect(await publishCheck(as(fake.tokens.maintainer), { ...check, conclusion })).toBe('status');
  expect(repo.statuses).toEqual([{ sha: check.sha, context: 'Leash', state, description: '1 flaky test' }]);
});

test('a token that can do neither is told both permissions', async () => {
  const { as, fake, check } = await useCheck();
  await expect(publishCheck(as(fake.tokens.readOnly), check)).rejects.toThrow('`checks: write` or `statuses: write`');
});

test.each([{ status: 502 }, rateLimit('primary', 3600)])(
  'a $status is neither repeated nor a reason to fall back',
  async (fault) => {
    const { github, fake, check } = await useCheck();
    fake.fail(/check-runs/, fault);
    await expect(publishCheck(github, check)).rejects.toMatchObject({ status: fault.status });
    expect(fake.writes()).toHaveLength(1);
  },
);
