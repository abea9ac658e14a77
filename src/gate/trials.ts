// Runs the verifier's commands, each on the base and on the patch. Claude Code is in neither sandbox, so the patched
// code cannot reach its settings, its credential or its hooks: all that it can do is print, and that is quoted as data.
import type { PreparedCheckout } from '../runners/prepared.ts';
import { LeashError } from '../system/errors.ts';
import { remembered } from '../system/once.ts';
import type { Exit } from '../system/workspace.ts';
import { quoteAsData, shortened } from './quote.ts';

type Side = 'base' | 'patch';

/** One command, and how it ended and what it printed on each side. */
export interface Trial extends Record<Side, string> {
  /** Counts from 1. */
  number: number;
  command: string;
}

export interface TrialOptions {
  /** Called for the first command, so that a verifier that only reads costs no checkout. */
  open: (side: Side) => Promise<PreparedCheckout>;
  /** The folder that the verifier reads, and takes for the one in which its commands run. */
  dir: string;
  /** In milliseconds since the epoch. */
  deadline: number;
  redact: (text: string) => string;
}

export const COMMAND_SECONDS = 60;
const OUTPUT_CHARS = 3000;

export class Trials {
  /** Those that ran on the patch. */
  readonly done: Trial[] = [];
  private readonly checkouts = new Map<Side, Promise<PreparedCheckout>>();
  private readonly closing = new AbortController();
  private latest: Promise<unknown> = Promise.resolve();

  constructor(private readonly options: TrialOptions) {}

  /** Returns what to tell the verifier. Calls that overlap take turns. */
  run(command: string): Promise<string> {
    const answer = this.latest
      .then(() => this.runOnBoth(command))
      .then(describeOutput, (error) => quoteAsData('error', this.describeFault(error), OUTPUT_CHARS));
    this.latest = answer.catch(() => {});
    return answer;
  }

  /** Ends a command that was still running when the verifier was stopped, and gives back the checkouts. */
  async close(): Promise<void> {
    this.closing.abort();
    await this.latest;
    for (const opened of await Promise.allSettled(this.checkouts.values())) {
      if (opened.status === 'fulfilled') await opened.value.close();
    }
  }

  private async runOnBoth(command: string): Promise<Trial> {
    const patch = await this.runOn('patch', command);
    const base = await this.runOn('base', command).catch((error) => this.describeFault(error));
    // The fixer, who may be shown this, works in another folder.
    const trial = { number: this.done.length + 1, command: command.replaceAll(this.options.dir, '.'), base, patch };
    this.done.push(trial);
    return trial;
  }

  private async runOn(side: Side, command: string): Promise<string> {
    const { open, dir, deadline, redact } = this.options;
    this.closing.signal.throwIfAborted();
    const { workspace } = (await remembered(this.checkouts, side, () => open(side))).checkout;
    if (!workspace.isSandboxed) throw new Error("The verifier's commands must not run outside a sandbox.");
    // A command that hangs on the first side must leave time for the second.
    const timeLeft = Math.floor((deadline - Date.now()) / (side === 'patch' ? 2 : 1));
    if (timeLeft <= 0) throw new LeashError('The time for trials is over.');
    const exit = await workspace.run({
      argv: ['bash', '-c', command.replaceAll(dir, workspace.dir)],
      signal: this.closing.signal,
      timeoutMs: Math.min(COMMAND_SECONDS * 1000, timeLeft),
    });
    return `${endingOf(exit)}\n${redact(exit.output).replaceAll(workspace.dir, dir)}`.trimEnd();
  }

  /** A checkout that cannot be set up, or that an earlier command has ruined, is no reason to lose the verdict. */
  private describeFault(error: unknown): string {
    if (!(error instanceof LeashError)) throw error;
    return `It could not be run. ${this.options.redact(error.message)}`;
  }
}

function endingOf({ code, timedOut }: Exit): string {
  if (timedOut) return 'It was stopped at the time limit.';
  return code === null ? 'It was killed.' : `It exited with ${code}.`;
}

function describeOutput({ number, base, patch }: Trial): string {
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
