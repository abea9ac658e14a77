/** A failure whose message is written for the user: it names the cause and, where there is one, the next step. */
export class LeashError extends Error {
  override readonly name: string = 'LeashError';
}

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

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
