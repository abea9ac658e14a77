// The fake's records as GitHub's JSON, for replies and webhook payloads alike.
import { createHash } from 'node:crypto';
import { shaped } from './openapi.ts';
import type { CheckRun, Comment, Issue, Pull } from './records.ts';
import type { FakeRepository } from './repository.ts';

export const idOf = (name: string) =>
  name === 'github-actions[bot]' ? 41898282 : createHash('sha1').update(name).digest().readUInt32BE() + 1_000_000;
const labelsOf = (issue: Issue) => issue.labels.map((name) => ({ id: idOf(name), name, archived_at: null }));
const pageOf = (repo: FakeRepository, issue: Issue) =>
  `${repo.url}/${'head' in issue ? 'pull' : 'issues'}/${issue.number}`;

export function userView(login: string) {
  return shaped('simple-user', { id: idOf(login), login, type: login.endsWith('[bot]') ? 'Bot' : 'User' });
}

export function repositoryView(repo: FakeRepository, fork: string | null = null) {
  const owner = fork ?? repo.owner;
  return {
    id: fork ? idOf(`${fork}/${repo.name}`) : repo.id,
    name: repo.name,
    full_name: `${owner}/${repo.name}`,
    owner: userView(owner),
    fork: fork !== null,
    private: !repo.settings.public,
    default_branch: repo.settings.defaultBranch,
    html_url: repo.url.replace(repo.fullName, `${owner}/${repo.name}`),
    clone_url: repo.cloneUrl.replace(repo.fullName, `${owner}/${repo.name}`),
  };
}

function sharedFields(repo: FakeRepository, issue: Issue) {
  return {
    id: issue.id,
    number: issue.number,
    html_url: pageOf(repo, issue),
    state: issue.state === 'open' ? 'open' : 'closed',
    title: issue.title,
    body: issue.body || null,
    user: userView(issue.author),
    labels: labelsOf(issue),
  };
}

export function issueView(repo: FakeRepository, issue: Issue) {
  return shaped('issue', {
    ...sharedFields(repo, issue),
    closed_by: issue.closedBy ? userView(issue.closedBy) : null,
    ...('head' in issue && { pull_request: { html_url: pageOf(repo, issue) } }),
  });
}

export function pullView(repo: FakeRepository, pull: Pull, schema = 'pull-request') {
  const side = (ref: string, sha: string, fork: string | null) => ({
    ref,
    sha,
    label: `${fork ?? repo.owner}:${ref}`,
    user: userView(fork ?? repo.owner),
    repo: repositoryView(repo, fork),
  });
  const merged = pull.state === 'merged';
  return shaped(schema, {
    ...sharedFields(repo, pull),
    draft: pull.draft,
    merged_at: merged ? '2026-01-02T00:00:00Z' : null,
    ...(schema === 'pull-request' && { merged }),
    head: side(pull.head, pull.headSha, pull.fork),
    base: side(pull.base, pull.baseSha, null),
  });
}

export function commentView(repo: FakeRepository, { id, number, author, body }: Comment, schema = 'issue-comment') {
  const html_url = `${pageOf(repo, repo.issue(number))}#${schema === 'issue-comment' ? 'issuecomment-' : 'r'}${id}`;
  return shaped(schema, { id, body, html_url, user: userView(author) });
}

/** As a check run or workflow run lists them: open, at that commit, and never from a fork. */
export function pullsAt(repo: FakeRepository, sha: string) {
  const side = (ref: string, sha: string) => ({ ref, sha, repo: { id: repo.id, name: repo.name } });
  return repo.pulls
    .filter((pull) => pull.state === 'open' && pull.headSha === sha && !pull.fork)
    .map(({ id, number, ...pull }) => ({
      id,
      number,
      head: side(pull.head, sha),
      base: side(pull.base, pull.baseSha),
    }));
}

export function checkView(repo: FakeRepository, check: CheckRun) {
  const { id, name, sha, externalId, conclusion, title, summary } = check;
  return shaped('check-run', {
    id,
    name,
    head_sha: sha,
    external_id: externalId,
    status: conclusion ? 'completed' : 'in_progress',
    conclusion: conclusion ?? null,
    html_url: `${repo.url}/runs/${id}`,
    output: { title, summary },
    pull_requests: pullsAt(repo, sha),
  });
}
