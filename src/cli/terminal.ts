// The command line's standard streams.
import type { Progress } from '../report/progress.ts';
import { exitCodeOf, type Report } from '../report/report.ts';
import { type Paint, painter, renderReport } from '../report/terminal.ts';
import type { Invocation, Output } from './invocation.ts';

/** What a command ends with. `text` takes the place of the report's usual rendering. */
export interface Result {
  report: Report;
  /** Takes the place of the report's fields of the same names, in JSON. */
  json?: object;
  text?: (paint: Paint) => string;
}

function painterFor(stream: Output, { env }: Invocation): Paint {
  return painter(stream.isTTY === true && !env.NO_COLOR && env.TERM !== 'dumb');
}

export function progressOf(cli: Invocation): Progress {
  const paint = painterFor(cli.stderr, cli);
  return {
    phase: (title) => cli.stderr.write(`${paint(`› ${title}`, 'bold')}\n`),
    note: (text) => cli.stderr.write(`${paint(text.replace(/^/gm, '  '), 'dim')}\n`),
  };
}

/** For the runs of a loop, whose own report comes last. */
export function showInterim(cli: Invocation, report: Report): void {
  cli.stderr.write(`\n${renderReport(report, painterFor(cli.stderr, cli))}\n\n`);
}

/** Returns the exit code. */
export function show(cli: Invocation, { report, json, text }: Result, asJson: boolean): number {
  const stream = report.outcome === 'error' && !asJson ? cli.stderr : cli.stdout;
  const render = text ?? ((paint: Paint): string => renderReport(report, paint));
  stream.write(`${asJson ? JSON.stringify({ ...report, ...json }, null, 2) : render(painterFor(stream, cli))}\n`);
  return exitCodeOf(report);
}
