// Runs the verifier's commands, each on the base and on the patch. Claude Code is in neither sandbox, so the patched
// code cannot reach its settings, its credential or its hooks: all that it can do is print, and that is quoted as data.
import type { Exit, Workspace } from '../system/workspace.ts';
import { quoteAsData, shortened } from './quote.ts';

export type Side = 'base' | 'patch';

/** Lends the workspace of a set-up checkout that no proof and no fixer will use again. */
export type WithSide = <T>(side: Side, use: (workspace: Workspace) => Promise<T>) => Promise<T>;

/** One command, and how it ended and what it printed on each side. */
export interface Trial extends Record<Side, string> {
  /** Counts from 1. */
  number: number;
  command: string;
}

export interface TrialOptions {
  withSide: WithSide;
  /** The folder that the verifier reads, and takes for the one in which its commands run. */
  dir: string;
  /** In milliseconds since the epoch. */
  deadline: number;
  redact: (text: string) => string;
}

export const COMMAND_SECONDS = 60;
const OUTPUT_CHARS = 3000;

export class Trials {
  readonly done: Trial[] = [];
  private readonly closing = new AbortController();
  private latest: Promise<unknown> = Promise.resolve();

  constructor(private readonly options: TrialOptions) {}

  /** Calls that overlap take turns. */
  run(command: string): Promise<Trial> {
    const trial = this.latest.then(async () => {
      const [base, patch] = [await this.runOn('base', command), await this.runOn('patch', command)];
      // The fixer, who may be shown this, has another folder.
      const result = { number: this.done.length + 1, command: command.replaceAll(this.options.dir, '.'), base, patch };
      this.done.push(result);
      return result;
    });
    this.latest = trial.catch(() => {});
    return trial;
  }

  /** Ends a command that was still running when the verifier was stopped. */
  async close(): Promise<void> {
    this.closing.abort();
    await this.latest;
  }

  private runOn(side: Side, command: string): Promise<string> {
    this.closing.signal.throwIfAborted();
    const { withSide, dir, deadline, redact } = this.options;
    return withSide(side, async (workspace) => {
      if (!workspace.isSandboxed) throw new Error("The verifier's commands must not run outside a sandbox.");
      // A command that hangs on the base, which may be the very bug, must leave time for the patch.
      const timeLeft = (deadline - Date.now()) / (side === 'base' ? 2 : 1);
      const exit = await workspace.run({
        argv: ['bash', '-c', command.replaceAll(dir, workspace.dir)],
        signal: this.closing.signal,
        timeoutMs: Math.max(1, Math.min(COMMAND_SECONDS * 1000, Math.floor(timeLeft))),
      });
      return `${endingOf(exit)}\n${redact(exit.output).replaceAll(workspace.dir, dir)}`.trimEnd();
    });
  }
}

function endingOf({ code, timedOut }: Exit): string {
  if (timedOut) return 'It was stopped at the time limit.';
  return code === null ? 'It was killed.' : `It exited with ${code}.`;
}

/** What came out, for the verifier. */
export function describeOutput({ number, base, patch }: Trial): string {
  const quoted = (output: string): string => quoteAsData('output', output, OUTPUT_CHARS);
  if (base === patch) return `Trial ${number}, the same without and with the patch:\n${quoted(patch)}`;
  return `Trial ${number}, without the patch:\n${quoted(base)}\nWith the patch:\n${quoted(patch)}`;
}

/** A trial as plain text of about `maxChars` at most, for someone who did not see it run. */
export function summariseTrial({ number, command, base, patch }: Trial, maxChars: number): string {
  const quarter = Math.floor(maxChars / 4);
  return [
    `Trial ${number} ran:\n${shortened(command, 2 * quarter)}`,
    `Without the patch: ${shortened(base, quarter)}`,
    `With the patch: ${shortened(patch, quarter)}`,
  ].join('\n');
}
