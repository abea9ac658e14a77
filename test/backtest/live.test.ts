// `leash backtest --live`, against the scripted API.
import { expect, test } from 'vitest';
import { useRealWorld, useWorld } from '../support/fixtures.ts';
import { apiError, bash, using, write } from '../support/model.ts';
import { config, FIXES } from '../support/projects.ts';
import { fixer } from '../support/world.ts';
import { FIX_ADD, FIX_MUL, START } from './history.ts';

const files = { ...START, ...config('sandbox: off\ncheckout: { history: full }') };

test('Claude Code fixes a past bug in a clone that holds no trace of the fix', async () => {
  const search =
    'git log --all --format=%B; git for-each-ref; git cat-file --batch-all-objects --batch | grep -a -i h[i]nt';
  const script = fixer([bash(`echo searched: $(${search})`), write('src/add.js', FIXES.add)]);
  const world = await useRealWorld({ files, script });
  world.machine.git(world.dir, 'tag', 'v1-earlier');
  const commit = world.push(
    { ...FIX_ADD, 'src/add.js': `// SECRET_HINT\n${FIXES.add}` },
    'SECRET_HINT: add subtracted',
  );
  world.push({ 'CLAUDE.md': 'SECRET_HINT: add must add.\n' }, 'SECRET_HINT again');
  world.machine.git(world.dir, 'tag', 'v2-SECRET_HINT');

  const report = await world.leash(['backtest', '--live', '--usd', '3']);
  expect(report).toMatchObject({ fixRate: 1, live: true, backtest: [{ commit, outcome: 'proposed', iterations: 1 }] });
  expect(report.stderr.split('\n')[0]).toContain('at most $3.00');
  expect(report.spentUsd).toBeGreaterThan(0);
  expect(report.backtest).toMatchObject([{ spentUsd: report.spentUsd }]);
  expect(world.conversations('verifier')).toBe(1);
  const seen = JSON.stringify(world.model.requests.map(({ body }) => body));
  expect(seen).toMatch(/searched: Update the tests Start the project .*v1-earlier/);
  expect(seen).not.toMatch(new RegExp(`SECRET_HINT|${commit.slice(0, 7)}`));
  expect(world.state()).toBeNull();
});

test('one cap holds for all the bugs together', async () => {
  const costly = (path: string, text: string) => using({ output_tokens: 30_000 }, write(path, text));
  const world = await useWorld({
    files,
    script: fixer([costly('src/mul.js', FIXES.mul)], [costly('src/add.js', FIXES.add)]),
  });
  world.push(FIX_ADD, 'Fix add');
  world.push(FIX_MUL, 'Fix mul');
  const report = await world.leash(['backtest', '--live', '--usd', '0.55']);
  expect(report).toMatchObject({ outcome: 'stopped', reason: expect.stringContaining('Raise --usd') });
  expect(report.backtest[0]).toMatchObject({ subject: 'Fix mul', outcome: 'proposed' });
  expect(report.spentUsd).toBeLessThanOrEqual(0.55);
});

test('a key that is refused ends the backtest, and is no miss', async () => {
  const world = await useWorld({ files, script: () => apiError(401) });
  world.push(FIX_ADD);
  world.push(FIX_MUL);
  expect(await world.leash(['backtest', '--live'])).toMatchObject({ outcome: 'error', backtest: [], setAside: [] });
});

test('a limit that allows no request ends the backtest, and is no miss', async () => {
  const world = await useWorld({ files: { ...START, ...config('sandbox: off\nlimits: { usd: 0.01 }') } });
  world.push(FIX_ADD);
  expect(await world.leash(['backtest', '--live', '--usd', '5'])).toMatchObject({
    outcome: 'error',
    reason: expect.stringContaining('limits.usd'),
    backtest: [],
  });
});
