// Finds the failed step in a job's log, which holds every step, and keeps the end of its output in bounded memory.
import { OutputBuffer } from '../../system/output.ts';

export interface StepLog {
  /** The script that the runner printed before it ran it. Null for an action. */
  command: string | null;
  output: string;
}

const LINE = /^(\d{4}-\d\d-\d\dT[\d:.]+Z) /;
const STEP_START = /^(##\[group\]Run |Post job cleanup\.$)/;
const HEADER_LINES = 200;
const LINE_CHARS = 2000;

class StepLines {
  hasError = false;
  private isInHeader: boolean;
  private readonly header: string[] = [];
  private readonly output = new OutputBuffer(undefined);

  constructor(firstLine = '') {
    this.isInHeader = firstLine.startsWith('##[group]');
  }

  /** The header lists the step's environment, so only its script is kept. */
  add(line: string): void {
    this.hasError ||= line.startsWith('##[error]');
    if (!this.isInHeader) this.output.write(`${line}\n`, 'stdout');
    else if (line === '##[endgroup]') this.isInHeader = false;
    else if (this.header.length < HEADER_LINES) this.header.push(line.slice(0, LINE_CHARS));
  }

  toLog(): StepLog {
    const end = this.header.findIndex((line) => line.startsWith('shell: '));
    return { command: end > 0 ? this.header.slice(0, end).join('\n') : null, output: this.output.tail };
  }
}

/**
 * The last step that reported an error before `endedAt`, or else the log's last step. An earlier one may have been
 * allowed to fail, and a later one may run after any failure. Reading stops once the step is over.
 */
export async function findFailedStep(log: AsyncIterable<string>, endedAt: string | null): Promise<StepLog> {
  // The API gives whole seconds, so the next step may start within the same one.
  const end = endedAt === null ? 0 : Date.parse(endedAt);
  let current = new StepLines();
  let failed: StepLines | undefined;
  let isOver = false;
  const lines = new OutputBuffer((stamped) => {
    const [stamp = '', time = ''] = LINE.exec(stamped) ?? [];
    const line = stamped.slice(stamp.length);
    if (isOver) return;
    if (!STEP_START.test(line)) return current.add(line);
    if (current.hasError) failed = current;
    isOver = current.hasError && Date.parse(time) >= end;
    current = new StepLines(line);
  });
  for await (const piece of log) {
    lines.write(piece, 'stdout');
    if (isOver) break;
  }
  lines.flush();
  return (current.hasError ? current : (failed ?? current)).toLog();
}
