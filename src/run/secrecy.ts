// Tests and the model can print a secret. Nothing that leaves a run may hold one.
import type { Progress } from '../report/progress.ts';
import { redactor } from '../system/redact.ts';

export function redacting(progress: Progress, redact: (text: string) => string): Progress {
  return { phase: (title) => progress.phase(redact(title)), note: (text) => progress.note(redact(text)) };
}

/** Ids and patches must stay exact. The gate has already refused any patch that holds a secret. */
export function withoutSecrets<T>(data: T, secrets: readonly string[]): T {
  const redact = redactor(secrets);
  const isExact = (key: string): boolean => key === 'id' || key === 'patch' || key === 'savedPatch';
  return JSON.parse(
    JSON.stringify(data, (key, value) => (typeof value === 'string' && !isExact(key) ? redact(value) : value)),
  );
}
