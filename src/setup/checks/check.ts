import { messageOf } from '../../system/errors.ts';

export type Finding = { status: 'ok'; message: string } | { status: 'warn' | 'fail'; message: string; remedy: string };

export function ok(message: string): Finding {
  return { status: 'ok', message };
}

/** Something that will not work everywhere, or could not be checked. */
export function warn(message: string, remedy: string): Finding {
  return { status: 'warn', message, remedy };
}

/** Something that will make runs fail, or never start. */
export function fail(cause: unknown, remedy: string): Finding {
  return { status: 'fail', message: messageOf(cause), remedy };
}
