/** Where a run says what it is doing. Any text may come from tests or the model: the entry point makes it safe to show. */
export interface Progress {
  /** Starts a part of the run, and ends the part before. */
  phase(title: string): void;
  note(text: string): void;
}

export const silent: Progress = { phase: () => {}, note: () => {} };
