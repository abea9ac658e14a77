import { isForbidden, trying } from './errors.ts';
import type { GitHub } from './github.ts';
import { ONCE } from './once.ts';
import { cut, cutSummary, cutTitle } from './sizes.ts';

export interface Annotation {
  path: string;
  line: number;
  level: 'notice' | 'warning' | 'failure';
  title: string;
  message: string;
}

export interface Check {
  name: string;
  sha: string;
  conclusion: 'success' | 'failure' | 'neutral';
  title: string;
  summary: string;
  annotations?: readonly Annotation[];
  /** Pressing it sends `identifier` to the App that made the check. */
  button?: { label: string; description: string; identifier: string };
  /** Names the event that it answers. */
  externalId?: string;
  /** Asks the App, which hears of every check, to show its "Fix" button. */
  fixable?: boolean;
}

const FIXABLE = '<!-- leash:fixable -->\n';
const ANNOTATIONS_PER_REQUEST = 50;
// 64 KB, at up to three bytes for each UTF-16 unit.
const MESSAGE_CHARACTERS = 21_000;

/** Publishes a completed check run or, with a token that cannot make one, a commit status. Returns which. */
export async function publishCheck(github: GitHub, check: Check): Promise<'check' | 'status'> {
  if (await trying('publish the check', '`checks: write`', () => createCheckRun(github, check))) return 'check';
  await trying('publish the check', '`checks: write` or `statuses: write`', () => createStatus(github, check));
  return 'status';
}

export function offersFix(summary: string): boolean {
  return summary.startsWith(FIXABLE);
}

/** Whether an event has had its check. False if the token may not look. */
export function hasCheck(
  { octokit, owner, repo }: GitHub,
  { name, sha, externalId }: Pick<Check, 'name' | 'sha' | 'externalId'>,
): Promise<boolean> {
  return octokit.rest.checks.listForRef({ owner, repo, ref: sha, check_name: name, filter: 'all', per_page: 100 }).then(
    ({ data }) => data.check_runs.some((run) => run.external_id === externalId),
    () => false,
  );
}

/** False if the token may not. */
async function createCheckRun({ octokit, owner, repo }: GitHub, check: Check): Promise<boolean> {
  const { name, sha, conclusion, button } = check;
  const text = { title: cutTitle(check.title), summary: cutSummary(`${check.fixable ? FIXABLE : ''}${check.summary}`) };
  const waiting = (check.annotations ?? []).map(({ path, line, level, title, message }) => ({
    path,
    start_line: line,
    end_line: line,
    annotation_level: level,
    title: cutTitle(title),
    message: cut(message || title, MESSAGE_CHARACTERS),
  }));
  const actions = button && [{ ...button, label: cut(button.label, 20), description: cut(button.description, 40) }];
  // An update appends its annotations, so it is no safer to repeat than the creation.
  const next = () => ({
    owner,
    repo,
    output: { ...text, annotations: waiting.splice(0, ANNOTATIONS_PER_REQUEST) },
    ...ONCE,
  });

  const created = await octokit.rest.checks
    .create({ ...next(), name, head_sha: sha, status: 'completed', conclusion, external_id: check.externalId, actions })
    .catch((error: unknown) => {
      if (isForbidden(error)) return null;
      throw error;
    });
  if (!created) return false;
  while (waiting.length > 0) await octokit.rest.checks.update({ ...next(), check_run_id: Number(created.data.id) });
  return true;
}

async function createStatus({ octokit, owner, repo }: GitHub, check: Check): Promise<void> {
  await octokit.rest.repos.createCommitStatus({
    owner,
    repo,
    sha: check.sha,
    context: check.name,
    // A status cannot be neutral, and a neutral check does not block a merge.
    state: check.conclusion === 'failure' ? 'failure' : 'success',
    // GitHub refuses a description with characters outside the Basic Multilingual Plane.
    description: cut(check.title.replace(/[\u{10000}-\u{10ffff}]/gu, '\ufffd'), 140),
    ...ONCE,
  });
}
