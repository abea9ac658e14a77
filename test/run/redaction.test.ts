import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { withExactIds, withoutSecrets } from '../../src/run/redaction.ts';
import { useWorld } from '../support/fixtures.ts';
import { bash, blocked, write } from '../support/model.ts';
import { config, FIXES, maths } from '../support/projects.ts';
import { fixer } from '../support/world.ts';

const SECRET = 'made-up-shop-secret';

test('a secret that a test, its name and the agent all show is in nothing that a run leaves, and it still parks', async () => {
  const leaky = `import { test } from 'node:test';
const token = process.env.SHOP_TOKEN;
test('logs in with ' + token, () => { throw new Error('Refused ' + token); });`;
  const world = await useWorld({
    files: { ...maths(), 'test/add.test.js': leaky, ...config('pass-env: SHOP_TOKEN\nsandbox: off') },
    script: fixer([
      bash('echo "Mine is $SHOP_TOKEN"; echo "// $SHOP_TOKEN" >> src/add.js'),
      blocked(`Renew ${SECRET}.`),
    ]),
  });
  const options = { env: { SHOP_TOKEN: SECRET } };
  const run = await world.leash(['run'], options);
  expect(world.model.requests[1].toolResults[0].text).toContain(SECRET);
  expect(run).toMatchObject({ reason: 'Renew [redacted].', failures: [{ name: 'logs in with [redacted]' }] });
  expect(run.notes).toContainEqual(
    expect.stringContaining('a hostile one could get round the spend cap and the verdict'),
  );

  const folder = `${/The transcript is in (.+)/.exec(run.stderr)?.[1]}`;
  const record = readdirSync(folder).map((name) => readFileSync(join(folder, name), 'utf8'));
  expect(record.join()).toContain('Mine is [redacted]');
  expect(JSON.stringify([run, record, world.state()])).not.toContain(SECRET);
  expect(world.state()?.saved).toEqual([]);

  world.editState(({ attempts }) => Object.assign(attempts[0], { runs: 3 }));
  expect(await world.leash(['run'], options)).toMatchObject({ reason: expect.stringContaining('parked'), spentUsd: 0 });
});

test('ids that differ only in their secret stay apart, and come back as they were', () => {
  const secrets = [SECRET, 'another $& "secret"'].map((value) => ({ name: 'TOKEN', value }));
  const data = secrets.map(({ value }) => ({ id: `suite::${value}` }));
  const hidden = withoutSecrets(data, secrets);
  expect(new Set(hidden.map(({ id }) => id)).size).toBe(2);
  expect(JSON.stringify(hidden)).not.toContain('secret');
  expect(withExactIds(hidden, secrets)).toEqual(data);
});

test('a variable such as CACHE_KEY that holds the commit does not spoil the result', () => {
  const commit = 'a'.repeat(40);
  expect(withoutSecrets({ commit, reason: commit }, [{ name: 'CACHE_KEY', value: commit }])).toEqual({
    commit,
    reason: '[redacted]',
  });
});

test('a patch that holds the plain address in AUTH_URL is proposed', async () => {
  const fix = `// Signs in at http://localhost:3000\n${FIXES.add}`;
  const world = await useWorld({ files: maths('add'), script: fixer([write('src/add.js', fix)]) });
  const { outcome } = await world.leash(['run'], { env: { AUTH_URL: 'http://localhost:3000' } });
  expect([outcome, world.repo.file('src/add.js', world.repo.pulls[0].head)]).toEqual(['proposed', fix]);
});
