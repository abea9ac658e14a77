import { messageOf } from '../../system/errors.ts';

export type Diagnostic =
  { status: 'ok'; message: string } | { status: 'warn' | 'fail'; message: string; remedy: string };

export function ok(message: string): Diagnostic {
  return { status: 'ok', message };
}

/** Something that will not work everywhere, or could not be checked. */
export function warn(message: string, remedy: string): Diagnostic {
  return { status: 'warn', message, remedy };
}

/** Something that will make runs fail, or never start. */
export function fail(cause: unknown, remedy: string): Diagnostic {
  return { status: 'fail', message: messageOf(cause), remedy };
}
