import type { RestEndpointMethodTypes } from '@octokit/rest';
import { createOnce, NO_RETRY } from './create-once.ts';
import { callGitHub } from './errors.ts';
import type { GitHub } from './github.ts';
import { findMarked, withMarker } from './marker.ts';
import { truncateTitle } from './sizes.ts';

type IssueResponse = RestEndpointMethodTypes['issues']['get']['response']['data'];

const DASHBOARD_KEY = 'dashboard';
const DASHBOARD_LABEL = 'leash-dashboard';

/** Opens the repository's one dashboard issue, or brings its body up to date. If a person closed it, it stays as it is. */
export function upsertDashboard(github: GitHub, dashboard: { title: string; body: string }): Promise<void> {
  const { octokit, owner, repo } = github;
  const { issues } = octokit.rest;
  const body = withMarker(DASHBOARD_KEY, dashboard.body);
  const search = async (filter: { state: 'open' | 'all'; labels?: string }): Promise<IssueResponse | null> => {
    const listed = await octokit.paginate(issues.listForRepo, { owner, repo, ...filter, per_page: 100 });
    const notPulls = listed.filter((issue) => !issue.pull_request);
    return findMarked(github, DASHBOARD_KEY, notPulls);
  };
  // The label finds it in one request among thousands of issues, but anyone who triages can take it off.
  const find = async (): Promise<IssueResponse | null> =>
    (await search({ state: 'all', labels: DASHBOARD_LABEL })) ?? search({ state: 'open' });
  const create = async (): Promise<IssueResponse> =>
    (
      await issues.create({
        owner,
        repo,
        title: truncateTitle(dashboard.title),
        body,
        labels: [DASHBOARD_LABEL],
        ...NO_RETRY,
      })
    ).data;

  return callGitHub('update the dashboard issue', '`issues: write`', async () => {
    const issue = (await find()) ?? (await createOnce(create, find));
    if (issue.state === 'open' && issue.body !== body) {
      await issues.update({ owner, repo, issue_number: issue.number, body });
    }
  });
}
