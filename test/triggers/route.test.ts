import { describe, expect, test } from 'vitest';
import { parseConfig } from '../../src/recipes/index.ts';
import type { GitHubEvent } from '../../src/triggers/events.ts';
import { orderSchema } from '../../src/triggers/order.ts';
import { route } from '../../src/triggers/route.ts';
import { FakeGitHub } from '../support/github/server.ts';

const MAX_TEXT_BYTES = 48 * 1024;

const CONFIG = `
loops:
  triage: { on: { pull-request: true } }
  Tidy: { on: { pull-request: true, comment: /Tidy }, steps: { prompt: Tidy up. } }
  babysit: { on: { review: true } }
  repair: { on: { ci-failure: true }, steps: { uses: fix-tests } }
  nightly: { on: { ci-failure: Nightly, webhook: alert }, steps: { uses: fix-tests } }
  feedback: { on: { webhook: true } }
`;

const repo = new FakeGitHub({ root: '' }).createRepository();
const { events } = repo;
const pull = repo.openPull({ head: 'feature' });
const own = repo.openPull({ head: 'leash/fix-tests/main' });
const fork = repo.openPull({ head: 'leash/patch', fork: true });
const draft = repo.openPull({ head: 'sketch', draft: true });
const issue = repo.openIssue({ title: 'Totals are off', body: 'By one cent.' });

const routed = (event: GitHubEvent, text = CONFIG) => route(event, parseConfig({ path: 'leash.yml', text }));
const said = (body: string, number = pull.number, author?: string) =>
  events.issueComment(repo.comment(number, body, author));

function orders(event: GitHubEvent, text?: string) {
  const routing = routed(event, text);
  if ('ignored' in routing) throw new Error(routing.ignored);
  return routing.orders.map((order) => orderSchema.parse(JSON.parse(JSON.stringify(order))));
}

const requests = (event: GitHubEvent, text?: string) =>
  orders(event, text).flatMap((order) => (order.kind === 'run' ? [order.request] : []));

test.each<[string, GitHubEvent, string[]]>([
  ...['opened', 'reopened', 'ready_for_review', 'synchronize'].map((action): [string, GitHubEvent, string[]] => [
    `a pull request's ${action}`,
    events.pullRequest(pull.number, action),
    ['triage', 'Tidy'],
  ]),
  ["a fork's pull request", events.pullRequest(fork.number), ['triage']],
  ['a draft', events.pullRequest(draft.number), ['triage']],
  ["a bot's push", events.pullRequest(pull.number, 'synchronize', 'leash[bot]'), ['triage']],
  ['a review', events.pullRequestReview(repo.review(pull.number)), ['babysit']],
  ['failed CI', events.workflowRun(), ['repair']],
  [
    'a named workflow that timed out',
    events.workflowRun({ name: 'nightly', conclusion: 'timed_out' }),
    ['repair', 'nightly'],
  ],
  ['a dispatch named after a loop', events.repositoryDispatch('feedback'), ['feedback']],
  ['a named dispatch', events.repositoryDispatch('alert'), ['nightly']],
  ['/loop-fix, though the config has no such loop', said('/loop-fix'), ['fix-tests']],
  ['/loop-triage', said('/loop-triage'), ['triage']],
  ["a command on Leash's own branch", said('/loop-fix', own.number), ['fix-tests']],
  ["the config's command", said('/tidy'), ['Tidy']],
  ['/loop-run', said('/loop-run `TIDY`, gently'), ['Tidy']],
  ['/loop-run with a recipe', said('/loop-run Upgrade'), ['upgrade']],
  ["a command after another bot's", said('/cc someone\n/loop-fix\n/loop-triage'), ['fix-tests']],
])('%s starts its loops', (_name, event, loops) => {
  expect(requests(event).map(({ loop }) => loop)).toEqual(loops);
});

test.each<[string, GitHubEvent, string]>([
  ['an event of no interest', { name: 'push', payload: {} }, 'does not act on push'],
  ['a label', events.pullRequest(pull.number, 'labeled'), 'pull_request.labeled'],
  ['pull_request_target', { ...events.pullRequest(pull.number), name: 'pull_request_target' }, 'refuses'],
  ['a malformed payload', { name: 'issue_comment', payload: { action: 'created' } }, 'not as GitHub sends it'],
  ['no payload', { name: 'repository_dispatch', payload: null }, 'not as GitHub sends it'],
  ['an edit', events.issueComment(repo.comment(pull.number, '/loop-fix'), 'edited'), 'issue_comment.edited'],
  ['talk', said('Thanks!'), 'no command'],
  ["another bot's command", said('/constructor'), 'no command of Leash'],
  ["a review of a fork's pull request", events.pullRequestReview(repo.review(fork.number)), 'fork'],
  ['green CI', events.workflowRun({ conclusion: 'success' }), 'did not fail'],
  ['cancelled CI', events.workflowRun({ conclusion: 'cancelled' }), 'did not fail'],
  ['CI of another branch', events.workflowRun({ branch: 'feature' }), 'default branch'],
  ["CI of a fork's main", events.workflowRun({ fork: 'stranger' }), 'fork'],
  ['a workflow that anyone can set off', events.workflowRun({ event: 'issues' }), 'write access'],
  ['a dispatch that no loop takes', events.repositoryDispatch('nightly'), 'on.webhook'],
  ['an oversized dispatch', events.repositoryDispatch('alert', { log: 'x'.repeat(MAX_TEXT_BYTES) }), '48 KiB'],
])('%s is ignored, with the reason', (_name, event, reason) => {
  expect(routed(event)).toEqual({ ignored: expect.stringContaining(reason) });
});

// Bot comments retriggered paid runs (anthropics/claude-code-action#1445), and the guard against that left a
// required check red (#1299). So each of these is an answer with a reason, never an error.
test.each<[string, GitHubEvent, string]>([
  ["a bot's comment", said('/loop-fix', pull.number, 'helper[bot]'), 'bots'],
  ["Leash's reply under a person's token", said('<!-- leash:comment%3A1 -->\n/loop-fix'), 'own comments'],
  ["a bot's review", events.pullRequestReview(repo.review(pull.number, { author: 'helper[bot]' })), 'bots'],
  ["a review of Leash's pull request", events.pullRequestReview(repo.review(own.number)), 'own branches'],
  ["red CI on Leash's branch", events.workflowRun({ branch: own.head }), 'default branch'],
  ["a failure of Leash's workflow", events.workflowRun({ name: 'Leash' }), 'own workflow'],
])('%s cannot feed the loop', (_name, event, reason) => {
  expect(routed(event)).toEqual({ ignored: expect.stringContaining(reason) });
});

describe('a request', () => {
  test("from a pull request is pinned to the event's head", () => {
    expect(requests(events.pullRequest(fork.number))).toEqual([
      {
        loop: 'triage',
        trigger: 'pull-request',
        key: `pull-request:${fork.number}:opened:${fork.headSha}`,
        actor: 'stranger',
        branch: 'leash/patch',
        sha: fork.headSha,
        pullRequest: { number: fork.number, baseBranch: 'main', baseSha: fork.baseSha, fromFork: true },
      },
    ]);
  });

  test("from an issue keeps the writer's guidance apart from the issue's text", () => {
    const comment = repo.comment(issue.number, '/loop-run feedback Round half up.\nThanks');
    expect(requests(events.issueComment(comment))).toEqual([
      {
        loop: 'feedback',
        trigger: 'comment',
        key: `comment:${comment.id}`,
        actor: 'maintainer',
        replyTo: issue.number,
        guidance: 'Round half up.\nThanks',
        payload: 'Totals are off\n\nBy one cent.',
        retry: true,
      },
    ]);
  });

  test('goes to the loops that the config gives /loop-fix to', () => {
    const text = 'loops: { repair: { on: { comment: loop-fix }, steps: { uses: fix-tests } } }';
    expect(requests(said('/loop-fix'), text)).toMatchObject([{ loop: 'repair' }]);
  });

  test.each(['x', '"', '\u0001', '語'])('fits a dispatch at the size limit, and is declined past it: %j', (letter) => {
    const most = Math.floor(MAX_TEXT_BYTES / (Buffer.byteLength(JSON.stringify(letter)) - 2));
    const [fits] = orders(said(`/loop-fix ${letter.repeat(most)}`));
    expect(fits?.kind).toBe('run');
    expect(Buffer.byteLength(JSON.stringify(fits))).toBeLessThan(65_535);
    expect(orders(said(`/loop-fix ${letter.repeat(most + 1)}`))).toMatchObject([
      { reason: expect.stringContaining('48 KiB') },
    ]);
  });
});

test.each([
  ['/loop-status', 'status', undefined],
  ['/loop-help tidy', 'help', undefined],
  ['/loop-stop tidy', 'stop', 'Tidy'],
  ['/loop-stop right now!', 'stop', undefined],
  ['/loop-stop\ntidy is fine, though', 'stop', undefined],
  ['/loop-resume fix-tests.', 'resume', 'fix-tests'],
])('%j is the order %s for the loop %s', (body, kind, loop) => {
  expect(orders(said(body))).toEqual([
    { kind, loop, key: expect.any(String), actor: 'maintainer', replyTo: pull.number },
  ]);
});

test.each([
  ['/loop-fxi', 'Did you mean "loop-fix"?'],
  ['/loop-run', 'Name the loop'],
  ['/loop-run upgrde', 'Did you mean "upgrade"?'],
  ['/loop-resume mnd', 'There is no loop "mnd"'],
])('%s is declined', (body, reason) => {
  expect(orders(said(body))).toMatchObject([{ kind: 'decline', reason: expect.stringContaining(reason) }]);
});

describe('keys', () => {
  const keyOf = (event: GitHubEvent) => requests(event)[0]?.key;
  const distinct = [
    said('/loop-fix'),
    said('/loop-fix'),
    events.pullRequest(pull.number),
    events.pullRequest(pull.number, 'reopened'),
    events.pullRequestReview(repo.review(pull.number)),
    events.workflowRun(),
    events.workflowRun(),
    events.repositoryDispatch('alert', { id: 1, about: { a: 1, b: 2 } }),
    events.repositoryDispatch('alert', { id: 2, about: { a: 1, b: 2 } }),
  ];

  test('differ between events', () => {
    expect(new Set(distinct.map(keyOf)).size).toBe(distinct.length);
  });

  test("are the same in the workflow's copy, which has no installation and may order its fields otherwise", () => {
    const reverse = (name: string, value: unknown) => {
      if (name === 'installation') return undefined;
      return value?.constructor === Object ? Object.fromEntries(Object.entries(value).reverse()) : value;
    };
    const copies = distinct.map((event) => JSON.parse(JSON.stringify(event, reverse)));
    expect(copies.map(keyOf)).toEqual(distinct.map(keyOf));
  });

  test('let the same dispatch run again after a push', () => {
    const { name, payload } = events.repositoryDispatch('alert');
    const at = (pushed_at: string) => keyOf({ name, payload: { ...payload, repository: { pushed_at } } });
    expect(at('2026-01-01T00:00:00Z')).not.toBe(at('2026-01-02T00:00:00Z'));
  });
});
