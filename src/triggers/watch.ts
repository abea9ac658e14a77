// Runs a `watch` command and gathers what it prints into bursts.
import { SECOND } from '../config/duration.ts';
import { messageOf } from '../system/errors.ts';
import { type Exit, shell, type Workspace } from '../system/workspace.ts';
import type { Clock } from './clock.ts';

/** A burst is over after a pause this long. */
const PAUSE = SECOND;
/** A command that never pauses still wakes the loop. */
const LONGEST_BURST = 10 * SECOND;
// Many tools run once, and do not watch, when they think that they are in CI.
const WATCH_ENV = { CI: undefined };
const MAX_LINES = 100;
const MAX_LINE_LENGTH = 500;

export class WatchCommand {
  /** Why the command is no longer running. */
  ended: string | null = null;
  private lines: string[] = [];
  private printed = 0;
  private readonly stop = new AbortController();
  private readonly finished: Promise<void>;

  constructor(
    command: string,
    workspace: Workspace,
    private readonly clock: Clock,
  ) {
    this.finished = workspace
      .run({
        argv: shell(command),
        env: WATCH_ENV,
        signal: this.stop.signal,
        onLine: (line, stream) => this.keep(line, stream),
      })
      .then(describeExit, messageOf)
      .then((cause) => {
        this.ended = cause;
      });
  }

  /** All that was printed since the last call, once the command pauses. Null if it ends or time runs out first. */
  async nextBurst(deadline: Date, signal: AbortSignal): Promise<string | null> {
    let lasted = 0;
    while (!signal.aborted && this.clock.now() < deadline) {
      if (this.ended !== null) return this.printed > 0 ? this.take() : null;
      const before = this.printed;
      await this.clock.sleep(PAUSE, signal);
      if (this.printed === 0) continue;
      lasted += PAUSE;
      if (this.printed === before || lasted >= LONGEST_BURST) return this.take();
    }
    return null;
  }

  async close(): Promise<void> {
    this.stop.abort();
    await this.finished;
  }

  /** Standard error is left out, because that is where watchers say that they have started. */
  private keep(line: string, stream: 'stdout' | 'stderr'): void {
    if (stream === 'stderr' || line.trim() === '') return;
    this.printed += 1;
    this.lines.push(line.length > MAX_LINE_LENGTH ? `${line.slice(0, MAX_LINE_LENGTH)}…` : line);
    if (this.lines.length > MAX_LINES) this.lines.shift();
  }

  private take(): string {
    const dropped = this.printed - this.lines.length;
    const text = [...(dropped > 0 ? [`(earlier lines left out: ${dropped})`] : []), ...this.lines].join('\n');
    this.lines = [];
    this.printed = 0;
    return text;
  }
}

function describeExit({ code, output }: Exit): string {
  if (code === 0) return 'The watch command finished.';
  const lastLine = output.trim().split('\n').at(-1)?.slice(0, MAX_LINE_LENGTH);
  const how = code === null ? 'was killed' : `exited with code ${code}`;
  return `The watch command ${how}${lastLine ? `: ${lastLine}` : '.'}`;
}
