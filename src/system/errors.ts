/** A failure whose message is written for the user: it names the cause and, where there is one, the next step. */
export class LeashError extends Error {
  override readonly name: string = 'LeashError';
}

/** The model's API failed for longer than Leash could wait. That says nothing about the task, so it is no attempt at it. */
export class ApiFault extends LeashError {}

/** The reason on a run's abort signal: its time ran out, or somebody stopped it. */
export class Interrupted extends Error {
  override readonly name: string = 'Interrupted';

  constructor(
    readonly stop: 'time' | 'cancelled',
    message: string,
  ) {
    super(message);
  }
}

/** The `cause` of a failed fetch whose proxy opened no tunnel, so that nothing reached the destination. */
export class ProxyError extends Error {}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** For `catch`, where a failure that Leash can explain means null. A bug or an interruption is rethrown. */
export function nullIfExpected(error: unknown): null {
  if (error instanceof LeashError) return null;
  throw error;
}

/** What to tell the user. Only a bug comes with its stack. */
export function explain(error: unknown): string {
  if (error instanceof LeashError || error instanceof Interrupted) return error.message;
  return `Leash failed unexpectedly. Please report this: ${error instanceof Error ? error.stack : error}`;
}
