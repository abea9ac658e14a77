import type { Reply } from './call.ts';

export interface Fault {
  /** 502 unless given. `drop` breaks the connection, and `hang` starts a reply that never ends. */
  status?: number | 'drop' | 'hang';
  message?: string;
  headers?: Record<string, string>;
  times?: number;
  /** Lets the request take effect first, so that only the reply is lost. */
  after?: boolean;
}

/** A refusal for one of GitHub's two kinds of rate limit, which lifts in `seconds`. */
export function rateLimit(kind: 'primary' | 'secondary', seconds: number): Fault {
  if (kind === 'secondary') {
    return {
      status: 403,
      message: 'You have exceeded a secondary rate limit.',
      headers: { 'retry-after': `${seconds}` },
    };
  }
  const headers = { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': `${Math.floor(Date.now() / 1000) + seconds}` };
  return { status: 403, message: 'API rate limit exceeded for installation.', headers };
}

export class Faults {
  private readonly planned: { pattern: RegExp; fault: Fault; left: number }[] = [];

  add(pattern: RegExp, fault: Fault) {
    this.planned.push({ pattern, fault, left: fault.times ?? 1 });
  }

  /** Uses up one turn of the first fault that matches. */
  take(line: string) {
    const plan = this.planned.find(({ pattern, left }) => left > 0 && pattern.test(line));
    if (plan) plan.left -= 1;
    return plan?.fault;
  }
}

export function replyOf({ status = 502, message = 'Server Error', headers }: Fault): Reply | 'drop' | 'hang' {
  return typeof status === 'string' ? status : { status, headers, body: { message } };
}
