// A job as a flat list of what it does. A script that runs tests is replaced by its parts.
import { assign, type Command, commandsOf } from './commands.ts';
import type { Documents } from './documents.ts';
import type { Variables } from './expressions.ts';
import { type Job, neededJob } from './jobs.ts';
import { type Step, stepsOf } from './steps.ts';
import { hasTests, type TestCall, testCallOf } from './test-calls.ts';
import { unwrap } from './wrappers.ts';

export type Entry =
  | { kind: 'step'; step: Step }
  | { kind: 'command'; step: Step; command: Command }
  | { kind: 'tests'; step: Step; command: Command; test: TestCall };

export function outlineOf(documents: Documents, job: Job): Entry[] {
  return ownOutlineOf(documents, job).flatMap((entry) =>
    entry.step.action === 'actions/download-artifact' ? [...buildsBefore(documents, job), entry] : entry,
  );
}

/** The commands of the jobs that this one waits for, and that hand it what they have built. */
function buildsBefore(documents: Documents, job: Job): Entry[] {
  return job.written.needs.flatMap((id) => {
    const needed = neededJob(job, id);
    const entries = needed ? ownOutlineOf(documents, needed) : [];
    const upload = entries.findLastIndex(({ step }) => step.action === 'actions/upload-artifact');
    return entries.slice(0, Math.max(upload, 0)).filter(({ kind }) => kind === 'command');
  });
}

function ownOutlineOf(documents: Documents, job: Job): Entry[] {
  const exported: Variables = {};
  const entries: Entry[] = [];
  for (const step of stepsOf(documents, job, exported)) {
    const place = { source: 'workflow', dir: step.dir, env: step.env } as const;
    const commands = step.action ? null : commandsOf(documents, step.script, place, step.problem ? {} : exported);
    entries.push(
      ...(commands?.flatMap((command) => entriesOf(step, command, command)) ?? [{ kind: 'step', step } as const]),
    );
  }
  return entries;
}

function entriesOf(step: Step, command: Command, outermost: Command): Entry[] {
  if (command.inner.some(hasTests)) return command.inner.flatMap((part) => entriesOf(step, part, outermost));
  const test = testCallOf(command);
  if (!test) return [{ kind: 'command', step, command }];
  // A script's own variables come only with its call of the runner.
  const outerEnv = assign(outermost.call ? unwrap(outermost.call).variables : [], outermost.env);
  return [{ kind: 'tests', step, command, test: test.command === undefined ? { ...test, env: outerEnv } : test }];
}
