// The command line's standard streams.
import type { Progress } from '../report/progress.ts';
import { exitCodeOf, type Report } from '../report/report.ts';
import { type Paint, painter, renderReport } from '../report/terminal.ts';

/** What a command ends with. `text` takes the place of the report's usual rendering. */
export interface Result {
  report: Report;
  text?: (paint: Paint) => string;
}

function painterFor(stream: NodeJS.WriteStream): Paint {
  return painter(stream.isTTY === true && !process.env.NO_COLOR && process.env.TERM !== 'dumb');
}

// A run must still settle its ledger after its terminal or pipe has gone.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});

export const progress: Progress = {
  phase: (title) => process.stderr.write(`${painterFor(process.stderr)(`› ${title}`, 'bold')}\n`),
  note: (text) => process.stderr.write(`${painterFor(process.stderr)(text.replace(/^/gm, '  '), 'dim')}\n`),
};

/** For the runs of a loop, whose own report comes last. */
export function showInterim(report: Report): void {
  process.stderr.write(`\n${renderReport(report, painterFor(process.stderr))}\n\n`);
}

/** Returns the exit code. */
export function show({ report, text }: Result, asJson: boolean): number {
  const stream = report.outcome === 'error' && !asJson ? process.stderr : process.stdout;
  const render = text ?? ((paint: Paint): string => renderReport(report, paint));
  stream.write(`${asJson ? JSON.stringify(report, null, 2) : render(painterFor(stream))}\n`);
  return exitCodeOf(report);
}
