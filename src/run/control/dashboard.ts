// The issue that shows the status on GitHub.
import type { Config } from '../../config/config.ts';
import { upsertDashboard } from '../../github/issues.ts';
import { blocks } from '../../report/markdown.ts';
import { statusMarkdown } from '../../report/status-views.ts';
import type { Host } from '../host.ts';
import { statusOf } from './status.ts';

export async function updateDashboard(host: Host, config: Config): Promise<void> {
  const github = config.dashboard ? await host.github() : null;
  if (!github) return;
  const intro =
    'Leash rewrites this issue as runs start and end. People with write access can comment `/loop-help` here.';
  await upsertDashboard(github, {
    title: 'Leash dashboard',
    body: blocks(intro, statusMarkdown(await statusOf(host, config))),
  });
}
