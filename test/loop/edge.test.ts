import { expect, test } from 'vitest';
import { reasonToRefuseEdge } from '../../src/loop/edge.ts';
import { withoutAgent } from '../../src/loop/result.ts';

const verdict = { runId: 'this-run', baseTree: 'base', tree: 'tree', advance: true, reason: 'It is sound.' };
const upstream = (outcome, stop = null, fields = {}) => ({
  ...withoutAgent({ id: 'first', needs: [] }, outcome, 'Its summary.', stop),
  tree: 'tree',
  verdict,
  ...fields,
});
const refused = { verdict: { ...verdict, advance: false, reason: 'It hides the error.' } };
const NO_VERDICT = 'has no verdict for this run and tree.';

test.each([
  ['is missing', undefined, 'has not run.'],
  ['was itself refused', upstream('stopped', 'edge', { tree: undefined }), 'has not run.'],
  ['crashed after a passing verdict', upstream('error'), 'did not end cleanly (error).'],
  ['ran out of money', upstream('stopped', 'spend', refused), 'did not end cleanly (spend).'],
  ['asked for a person', upstream('stopped', 'needs-human'), 'did not end cleanly (needs-human).'],
  ['was never judged', upstream('proposed', null, { verdict: undefined }), NO_VERDICT],
  ["has another run's verdict", upstream('proposed', null, { verdict: { ...verdict, runId: 'old' } }), NO_VERDICT],
  ['changed after its verdict', upstream('proposed', null, { tree: 'later' }), NO_VERDICT],
  ['used up its iterations', upstream('stopped', 'iterations', refused), 'verdict says no: It hides the error.'],
  ['claims to have passed', upstream('proposed', null, refused), 'verdict says no: It hides the error.'],
])('a step does not start on one that %s', (_, result, message) => {
  expect(reasonToRefuseEdge('first', result, 'this-run')).toContain(message);
});

test.each(['proposed', 'clean'])('a step starts on one that ended as %s with its verdict', (outcome) => {
  expect(reasonToRefuseEdge('first', upstream(outcome), 'this-run')).toBeNull();
});
