// Tests and the model can print a secret. Nothing that leaves a run may hold one.
import type { Progress } from '../report/progress.ts';
import { hashOf } from '../system/hash.ts';
import { redactor, type Secrets, spellings } from '../system/redact.ts';

/** Fields that code reads back. A patch that holds a secret has already been refused. */
const EXACT = new Set(['patch', 'savedPatch', 'runId', 'commit', 'tree', 'baseTree', 'key', 'configHash']);

export function redacting(progress: Progress, redact: (text: string) => string): Progress {
  return { phase: (title) => progress.phase(redact(title)), note: (text) => progress.note(redact(text)) };
}

/** A test's id holds its name, which may hold a secret. That gets an alias, so that the id still names one test. */
export function withoutSecrets<T>(data: T, secrets: Secrets): T {
  const redact = redactor(secrets);
  const known = spellings(secrets);
  const disguise = (id: string): string => known.reduce((text, secret) => text.replaceAll(secret, aliasOf(secret)), id);
  return mapStrings(data, (text, field) => {
    if (EXACT.has(field)) return text;
    return field === 'id' ? disguise(text) : redact(text);
  });
}

/** Turns the ids that the state holds back into those that the runner gives. */
export function withExactIds<T>(data: T, secrets: Secrets): T {
  const known = new Map(spellings(secrets).map((secret) => [aliasOf(secret), secret]));
  const reveal = (id: string): string => id.replace(/\[redacted \w+\]/g, (alias) => known.get(alias) ?? alias);
  return mapStrings(data, (text, field) => (field === 'id' ? reveal(text) : text));
}

/** Long enough to tell a run's secrets apart, and too short to confirm a guess. */
function aliasOf(secret: string): string {
  return `[redacted ${hashOf(secret, 4)}]`;
}

/** A copy of plain data. The items of a list count as the list's field. */
function mapStrings<T>(data: T, change: (text: string, field: string) => string, field = ''): T {
  if (typeof data === 'string') return change(data, field) as T;
  if (Array.isArray(data)) return data.map((item) => mapStrings(item, change, field)) as T;
  if (typeof data !== 'object' || data === null) return data;
  return Object.fromEntries(Object.entries(data).map(([key, value]) => [key, mapStrings(value, change, key)])) as T;
}
