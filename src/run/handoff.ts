// The folder through which the phases pass their data. It is also the run's record: tickets, results, transcripts.
import { appendFileSync, existsSync, mkdirSync, readFileSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { LeashError } from '../system/errors.ts';
import { hashOf } from '../system/hash.ts';
import { resultFromVersion1, ticketFromVersion1 } from './handoff-version-1.ts';
import { type Ticket, ticketSchema, type WorkResult, workResultSchema } from './ticket.ts';

/** The name under which the workflow uploads the folder after work. */
export const RESULTS_ARTIFACT = 'leash-results';
export const MAX_RESULT_BYTES = 64 * 2 ** 20;
const MAX_TRANSCRIPT_BYTES = 64 * 2 ** 20;

export class Handoff {
  constructor(readonly dir: string) {}

  /** Returns the digest by which a later job can tell that nobody has changed them. */
  saveTickets(tickets: readonly Ticket[]): string {
    return hashOf(this.save('tickets.json', tickets));
  }

  tickets(digest?: string): Ticket[] {
    const path = join(this.dir, 'tickets.json');
    if (!existsSync(path)) throw new LeashError(`${path} is missing. Hand the admit phase's folder on to this one.`);
    const text = readFileSync(path, 'utf8');
    if (digest !== undefined && digest !== hashOf(text)) {
      throw new LeashError(
        "The tickets are not those that were admitted. Pass admit's `tickets` output and its folder.",
      );
    }
    return z.array(z.preprocess(ticketFromVersion1, ticketSchema)).parse(JSON.parse(text));
  }

  saveResult(result: WorkResult): void {
    this.save(resultFileOf(result.runId), result);
  }

  /** Null if there is none that can be read, which counts as a run that vanished. */
  result(ticket: Ticket): WorkResult | null {
    const data = readResultFile(join(this.dir, resultFileOf(ticket.runId)));
    return workResultSchema.safeParse(resultFromVersion1(data, ticket)).data ?? null;
  }

  /** Lines are written at once, so that a run that is killed keeps what it had. */
  transcript({ runId }: Ticket): (line: string) => void {
    let room = MAX_TRANSCRIPT_BYTES;
    return (line) => {
      room -= line.length;
      if (room > 0) appendFileSync(join(this.dir, `transcript-${runId}.jsonl`), `${line}\n`);
    };
  }

  /** Whole or not at all. Returns what it wrote. */
  private save(name: string, data: unknown): string {
    const text = JSON.stringify(data);
    mkdirSync(this.dir, { recursive: true });
    writeFileSync(join(this.dir, `${name}.part`), text);
    renameSync(join(this.dir, `${name}.part`), join(this.dir, name));
    return text;
  }
}

export function resultFileOf(runId: string): string {
  return `result-${runId}.json`;
}

/** Null if the file is missing, too large or not JSON. */
export function readResultFile(path: string): unknown {
  try {
    return statSync(path).size > MAX_RESULT_BYTES ? null : JSON.parse(readFileSync(path, 'utf8'));
  } catch {
    return null;
  }
}
