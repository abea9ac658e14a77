import { expect, test } from 'vitest';
import { standingOf } from '../../src/run/standing.ts';

const fix = { change: { fixes: [{ id: 'a', name: 'a' }] } };
const task = { change: { fixes: [] } };

test.each([
  ["another loop's open fix", 'open', [fix], false, 'proposed'],
  ["another loop's fix for what its own upgrade broke", 'open', [task, fix], false, 'fresh'],
  ['a fix that a person took over', 'adopted', [fix], false, 'proposed'],
  ['the same, when a person asks again', 'adopted', [fix], true, 'fresh'],
  ['a fix that a person closed', 'closed', [fix], false, 'turned-down'],
  ['a merged fix', 'done', [fix], false, 'fresh'],
])('a failure with %s', (_, status, commits, retry, standing) => {
  const ticket = { proposals: [{ loop: 'other', status, commits }], attempts: [], request: { loop: 'own', retry } };
  expect(standingOf({ id: 'a', message: '' }, ticket, [], [])).toBe(standing);
});
