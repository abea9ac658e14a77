// Runs after the job, however it ended. If the main step was killed, this settles what it had admitted.
import * as core from '@actions/core';
import { withClone } from './clone.ts';
import { readInputs, UNSETTLED } from './inputs.ts';
import { finish, showError } from './log.ts';

const digest = core.getState(UNSETTLED);
if (digest) {
  try {
    const inputs = readInputs();
    const { publishAll, ticketsOf } = await import('./phases.ts');
    const { signal } = new AbortController();
    await finish(await withClone(inputs.env, signal, (host) => publishAll(host, ticketsOf(inputs, digest), inputs)));
  } catch (error) {
    await showError(error);
  }
}
