// What an error says that this machine lacks. This only reads text, so it decides a class only where no control can.
import { oneLine } from '../report/text.ts';

export interface Missing {
  /** Such as "the program psql". */
  what: string;
  remedy: string;
}

const START_IT = 'Start it in `setup` or under `services` in the workflow, or point the tests at it with `env`.';
const INSTALL_IT = 'Install it in `setup`, or in the workflow before Leash runs.';
const NAME = String.raw`(\w[\w.+-]{0,60})`;

const SERVICES = [
  /\bconnect (?:ECONNREFUSED|ENETUNREACH|EHOSTUNREACH|ETIMEDOUT) (\S{1,100}:\d+)/,
  /\bgetaddrinfo (?:ENOTFOUND|EAI_AGAIN) ([\w.-]{1,100})/,
  /\bdial tcp:? (?:lookup )?(\S{1,100}?):? .{0,100}(?:connection refused|no such host)/,
  /Cannot connect to the Docker daemon at (\S{1,100}?)\.? /,
  /\bConnection refused\b|\bConnectionRefused|Temporary failure in name resolution|Name or service not known/,
];

// Bare names only. A path that is missing may be the project's own file.
const PROGRAMS = [
  String.raw`\bspawn(?:Sync)? ${NAME} ENOENT`,
  String.raw`sh: (?:(?:line )?\d+: )?${NAME}: (?:command )?not found`,
  String.raw`\bmake(?:\[\d+\])?: ${NAME}: (?:No such file or directory|Command not found)`,
  String.raw`\bpython[\d.]*: No module named ${NAME}`,
  `exec: "${NAME}": executable file not found`,
  `Cannot run program "${NAME}"`,
  `in _execute_child[^]{0,600}No such file or directory: '${NAME}'`,
  String.raw`\bExecutable doesn't exist at \S{0,300}/${NAME}`,
].map((source) => new RegExp(source));

// A test of error handling may expect, or quote, any of those words.
const ASSERTION = /^(?:E\s+)?(?:\w*Assertion\w*\b|assert\b|(?:Error: )?expect\()/m;
const QUOTED_SOURCE = /^\s*>?\s*\d+ ?[|:] .*$/gm;

// A gateway's status, but not a line number.
const UNAVAILABLE = /(?<![\w.]|\.\w{1,5}:)50[234]\b|Service Unavailable|Bad Gateway|Gateway Time-?out/i;

/** A looser sign than `findMissing`, for where reruns give the real evidence. */
export function mentionsService({ message }: { message: string }): boolean {
  const error = message.replace(QUOTED_SOURCE, '');
  return [...SERVICES, UNAVAILABLE].some((pattern) => pattern.test(error));
}

export function findMissing({ message }: { message: string }): Missing | null {
  if (ASSERTION.test(message)) return null;
  const error = message.replace(QUOTED_SOURCE, '');
  const matchOf = (patterns: RegExp[]): RegExpExecArray | null | undefined =>
    patterns.find((pattern) => pattern.test(error))?.exec(error);
  const service = matchOf(SERVICES);
  if (service)
    return { what: service[1] ? `a service at ${oneLine(service[1])}` : 'a network service', remedy: START_IT };
  const program = matchOf(PROGRAMS);
  return program ? { what: `the program ${program[1]}`, remedy: INSTALL_IT } : null;
}
