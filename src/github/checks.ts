import { clip } from '../report/text.ts';
import { NO_RETRY } from './create-once.ts';
import { callGitHub, isForbidden } from './errors.ts';
import type { GitHub } from './github.ts';
import { MARKER_START } from './marker.ts';
import { truncateSummary, truncateTitle } from './sizes.ts';

export interface Annotation {
  path: string;
  line: number;
  level: 'notice' | 'warning' | 'failure';
  title: string;
  message: string;
}

export interface GitHubCheck {
  name: string;
  sha: string;
  conclusion: 'success' | 'failure' | 'neutral';
  title: string;
  summary: string;
  annotations?: readonly Annotation[];
  /** Pressing it sends `identifier` to the App that made the check. */
  button?: { label: string; description: string; identifier: string };
  /** Identifies the event that started it. */
  externalId?: string;
  /** Clears `externalId`, so that the same event can start another run. */
  repeatable?: boolean;
  /** Leave things as they are unless `startCheck` has left one in progress. */
  onlyIfStarted?: boolean;
  /** Asks the App, which gets an event for every check, to show its "Fix" button. */
  fixable?: boolean;
}

type CheckKey = Pick<GitHubCheck, 'name' | 'sha' | 'externalId'>;

interface ExistingCheck {
  id: number;
  isPending: boolean;
}

const FIXABLE = `${MARKER_START}fixable -->\n`;
const ANNOTATIONS_PER_REQUEST = 50;
// 64 KB, at up to three bytes for each UTF-16 unit.
const MESSAGE_CHARACTERS = 21_000;

/** Publishes a completed check run or, with a token that cannot make one, a commit status. Returns which. */
export async function publishCheck(github: GitHub, check: GitHubCheck): Promise<'check' | 'status'> {
  if (await callGitHub('publish the check', '`checks: write`', () => completeCheckRun(github, check))) return 'check';
  await callGitHub('publish the check', '`checks: write` or `statuses: write`', () => createStatus(github, check));
  return 'status';
}

export function offersFix(summary: string): boolean {
  return summary.startsWith(FIXABLE);
}

/** The checks that one event started, oldest first. None if the token may not look. */
async function checksFor(
  { octokit, owner, repo }: GitHub,
  { name, sha, externalId }: CheckKey,
): Promise<ExistingCheck[]> {
  if (externalId === undefined) return [];
  const query = { owner, repo, ref: sha, check_name: name, filter: 'all', per_page: 100 } as const;
  const listed = await octokit.rest.checks.listForRef(query).catch(() => null);
  return (listed?.data.check_runs ?? [])
    .filter((run) => run.external_id === externalId)
    .map((run) => ({ id: Number(run.id), isPending: run.status !== 'completed' }))
    .sort((a, b) => a.id - b.id);
}

export async function hasCheck(github: GitHub, key: CheckKey): Promise<boolean> {
  return (await checksFor(github, key)).length > 0;
}

/**
 * Shows a check as in progress, which `publishCheck` completes. Of several callers for one event, all but the first
 * get false. A token that cannot make checks always gets true.
 */
export async function startCheck(github: GitHub, key: CheckKey): Promise<boolean> {
  const { octokit, owner, repo } = github;
  const fields = { name: key.name, head_sha: key.sha, external_id: key.externalId, status: 'in_progress' } as const;
  const created = await octokit.rest.checks.create({ owner, repo, ...fields, ...NO_RETRY }).catch(() => null);
  const own = Number(created?.data.id);
  const [first] = created ? await checksFor(github, key) : [];
  if (!first || first.id === own) return true;
  // Under its own name, the newer check would hide the one that counts.
  const repeat = { name: `${key.name} (repeat)`, status: 'completed', conclusion: 'skipped' } as const;
  await octokit.rest.checks.update({ owner, repo, check_run_id: own, ...repeat });
  return false;
}

/** False if the token may not. */
async function completeCheckRun(github: GitHub, check: GitHubCheck): Promise<boolean> {
  const { octokit, owner, repo } = github;
  const { name, sha, conclusion, button } = check;
  const text = {
    title: truncateTitle(check.title),
    summary: truncateSummary(`${check.fixable ? FIXABLE : ''}${check.summary}`),
  };
  const waiting = (check.annotations ?? []).map(({ path, line, level, title, message }) => ({
    path,
    start_line: line,
    end_line: line,
    annotation_level: level,
    title: truncateTitle(title),
    message: clip(message || title, MESSAGE_CHARACTERS),
  }));
  const actions = button && [{ ...button, label: clip(button.label, 20), description: clip(button.description, 40) }];
  // An update appends its annotations, so it is no safer to repeat than the creation.
  const common = { owner, repo, ...NO_RETRY };
  const nextOutput = (): typeof text & { annotations: typeof waiting } => ({
    ...text,
    annotations: waiting.splice(0, ANNOTATIONS_PER_REQUEST),
  });

  const result = {
    status: 'completed',
    conclusion,
    actions,
    external_id: check.repeatable ? '' : check.externalId,
  } as const;
  const pending = (await checksFor(github, check)).find(({ isPending }) => isPending);
  if (!pending && check.onlyIfStarted) return true;
  const created = await (pending
    ? octokit.rest.checks.update({ ...common, output: nextOutput(), ...result, check_run_id: pending.id })
    : octokit.rest.checks.create({ ...common, output: nextOutput(), ...result, name, head_sha: sha })
  ).catch((error: unknown) => {
    if (isForbidden(error)) return null;
    throw error;
  });
  if (!created) return false;
  while (waiting.length > 0)
    await octokit.rest.checks.update({ ...common, output: nextOutput(), check_run_id: Number(created.data.id) });
  return true;
}

async function createStatus({ octokit, owner, repo }: GitHub, check: GitHubCheck): Promise<void> {
  await octokit.rest.repos.createCommitStatus({
    owner,
    repo,
    sha: check.sha,
    context: check.name,
    // A status cannot be neutral, and a neutral check does not block a merge.
    state: check.conclusion === 'failure' ? 'failure' : 'success',
    // GitHub refuses a description with characters outside the Basic Multilingual Plane.
    description: clip(check.title.replace(/[\u{10000}-\u{10ffff}]/gu, '\ufffd'), 140),
    ...NO_RETRY,
  });
}
