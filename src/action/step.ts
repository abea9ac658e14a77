// Imports only what it takes to start fetching, so that the rest of Leash loads while git waits for the network.
import type { Host } from '../run/host.ts';
import type { Tools } from '../run/tools.ts';
import { fetchHeads, withClone } from './clone.ts';
import { type Inputs, readInputs } from './inputs.ts';
import type { Reports } from './modes.ts';

const loadModes = (): Promise<typeof import('./modes.ts')> => import('./modes.ts');

async function act(host: Host, inputs: Inputs): Promise<Reports> {
  const { mode, phase } = inputs;
  if (mode === 'run' && (phase === 'work' || phase === 'publish')) return (await loadModes()).resume(host, inputs);
  const [, { start, check }] = await Promise.all([fetchHeads(host), loadModes()]);
  return mode === 'run' ? start(host, inputs) : check(host, inputs);
}

/** One step of a workflow. Without `tools`, it drives Claude Code and the project's own test runner. */
export async function runStep(signal: AbortSignal, tools?: Tools): Promise<void> {
  try {
    const inputs = { ...readInputs(), tools };
    const reports = await withClone(inputs.env, signal, (host) => act(host, inputs)).catch(async (error: unknown) => {
      if (inputs.mode !== 'run') throw error;
      return (await import('./startup-error.ts')).reportStartupError(inputs, error);
    });
    await (await loadModes()).show(reports, inputs);
  } catch (error) {
    await (await import('./log.ts')).showError(error);
  }
}
