import { abortOnSignals } from '../system/signals.ts';
import { runStep } from './step.ts';

// GitHub sends a second signal when a cancelled step is slow, which must not cut its settling short.
await runStep(abortOnSignals({ exitOnSecondSignal: false }));
