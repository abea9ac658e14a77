import type { Config, Loop } from '../../config/config.ts';
import type { Host } from '../host.ts';
import type { Ticket, WorkResult } from '../ticket.ts';

/** A finished run, as publishing sees it. */
export interface FinishedRun {
  host: Host;
  ticket: Ticket;
  config: Config;
  loop: Loop;
  result: WorkResult;
  /** Work never reported, so what it spent is unknown. */
  vanished: boolean;
}
