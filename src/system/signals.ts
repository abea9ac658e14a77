import { constants } from 'node:os';
import { Interrupted } from './errors.ts';

/** Aborts on the first signal, so that a run can end its processes and record its spend. `exitOnSecondSignal` ends Leash on a second. */
export function abortOnSignals({ exitOnSecondSignal }: { exitOnSecondSignal: boolean }): AbortSignal {
  const controller = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    process.on(name, () => {
      // The watchdog ends what is left. A closing terminal can send SIGHUP twice.
      if (exitOnSecondSignal && controller.signal.aborted && name !== 'SIGHUP')
        process.exit(128 + constants.signals[name]);
      controller.abort(new Interrupted('cancelled', `The run was cancelled by ${name}.`));
    });
  }
  return controller.signal;
}
