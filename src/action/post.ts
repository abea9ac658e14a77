// Runs after the job, however it ended. If the main step was killed, this settles what it had admitted.
import * as core from '@actions/core';
import { createReport } from '../report/report.ts';
import { explain } from '../system/errors.ts';
import { withClone } from './clone.ts';
import { readInputs, UNSETTLED } from './inputs.ts';
import { finish } from './log.ts';

const digest = core.getState(UNSETTLED);
if (digest) {
  try {
    const inputs = readInputs();
    const { publishAll, ticketsOf } = await import('./phases.ts');
    const { signal } = new AbortController();
    await finish(await withClone(inputs.env, signal, (host) => publishAll(host, ticketsOf(inputs, digest), inputs)));
  } catch (error) {
    await finish([createReport('error', explain(error))]);
  }
}
