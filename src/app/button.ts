// GitHub sends a button's press to the App that made the check. Triage's check is the workflow's, so the App adds one.
import * as z from 'zod';
import { hasCheck, offersFix, publishCheck } from '../github/checks.ts';
import type { GitHub } from '../github/github.ts';
import type { GitHubEvent } from '../triggers/events.ts';

const FIX_BUTTON = { label: 'Fix', description: 'Have Leash fix the real failures', identifier: 'fix' };

const completed = z.object({
  action: z.literal('completed'),
  check_run: z.object({
    id: z.number(),
    name: z.string(),
    head_sha: z.string(),
    output: z.object({ summary: z.string().refine(offersFix) }),
  }),
});

type FixableCheck = z.infer<typeof completed>['check_run'];

/** The check, if the event says that triage has found real failures. */
export function fixableCheck({ name, payload }: GitHubEvent): FixableCheck | undefined {
  return name === 'check_run' ? completed.safeParse(payload).data?.check_run : undefined;
}

/** Safe to repeat. */
export async function offerFix(github: GitHub, { id, name, head_sha: sha }: FixableCheck): Promise<void> {
  const offer = { name: `${name}: fix`, sha, externalId: `${id}` };
  if (await hasCheck(github, offer)) return;
  await publishCheck(github, {
    ...offer,
    conclusion: 'neutral',
    title: 'Leash can try to fix the real failures',
    summary: 'With write access, press **Fix**, or comment `/loop-fix` with your guidance.',
    button: FIX_BUTTON,
  });
}
