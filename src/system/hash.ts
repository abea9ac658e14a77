import { createHash } from 'node:crypto';

/** SHA-256 in hexadecimal, or its first `length` digits. */
export function hashOf(text: string, length?: number): string {
  return createHash('sha256').update(text).digest('hex').slice(0, length);
}
