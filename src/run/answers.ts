// Where a request is answered on GitHub, whether it got a run or not.
import { upsertComment } from '../github/comments.ts';
import type { GitHub } from '../github/github.ts';
import type { Report } from '../report/report.ts';
import { summarise } from '../report/summary.ts';
import type { RunRequest } from '../requests/request.ts';

/** One comment for each command and loop, however often it is published. */
export async function answer(github: GitHub, { replyTo, key, loop }: RunRequest, report: Report): Promise<void> {
  if (replyTo) await upsertComment(github, replyTo, { key: `${key} ${loop}`, body: summarise(report, loop) });
}

export function checkNameOf(loop: string): string {
  return `Leash ${loop}`;
}
