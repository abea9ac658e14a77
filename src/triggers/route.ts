// What an event asks for under a config. Pure: `confirm.ts` then checks the answer against GitHub.
import { type Config, findLoop, type Loop, usesModel } from '../config/config.ts';
import { suggest } from '../config/spelling.ts';
import { LeashError } from '../system/errors.ts';
import { BUILT_IN, type CommentCommand } from './commands.ts';
import { type GitHubEvent, type ParsedEvent, readEvent } from './events.ts';
import { CONTROLS, type Ignored, type Order, reasonTextIsTooLong } from './order.ts';

export type Routing = { orders: Order[] } | Ignored;
type Asked = NonNullable<ParsedEvent['asked']>;

/** Only as the first word, so that guidance which mentions the flag gives no consent. Phones turn `--` into a dash. */
const EDIT_TESTS = /^[^\S\n]*(?:--|[–—])edit-tests[.!]?(?=\s|$)/i;
const RECIPE_COMMANDS = new Map([
  ['loop-fix', 'fix-tests'],
  ['loop-triage', 'triage'],
]);

export function route(event: GitHubEvent, config: Config): Routing {
  const parsed = readEvent(event);
  if ('ignored' in parsed) return parsed;
  return parsed.asked ? routeCommands(parsed, parsed.asked, config) : routeAutomatic(parsed, config);
}

function routeAutomatic(parsed: ParsedEvent, config: Config): Routing {
  const { request, freeOnly } = parsed;
  const listening = config.loops.filter((loop) => listens(loop, parsed));
  const loops = listening.filter((loop) => !freeOnly || !usesModel(loop));
  if (listening.length === 0) return { ignored: `No loop's \`on.${request.trigger}\` matches this event.` };
  if (loops.length === 0) return { ignored: `${freeOnly}, so no loop with a model step starts.` };
  const tooLong = reasonTextIsTooLong(request);
  return tooLong ? { ignored: tooLong } : { orders: runs(loops, request) };
}

function listens({ name, on }: Loop, { request: { trigger }, subject = '' }: ParsedEvent): boolean {
  const among = (names: boolean | string[] | undefined): boolean =>
    Array.isArray(names) && names.some((candidate) => sameName(candidate, subject));
  if (trigger === 'pull-request' || trigger === 'review') return on[trigger] === true;
  if (trigger === 'ci-failure') return on[trigger] === true || among(on[trigger]);
  return among(on.webhook === true ? [name] : on.webhook);
}

function sameName(a: string, b: string): boolean {
  return a.toLowerCase() === b.toLowerCase();
}

function runs(loops: Loop[], request: ParsedEvent['request']): Order[] {
  return loops.map(({ name }) => ({ kind: 'run', request: { ...request, loop: name } }));
}

/** Of a comment's commands, the first that is Leash's counts. The others may be for other bots. */
function routeCommands(parsed: ParsedEvent, asked: Asked, config: Config): Routing {
  const known = [...Object.keys(BUILT_IN), ...config.loops.flatMap(({ on }) => on.comment ?? [])];
  const command = asked.commands.find(({ name }) => known.includes(name) || name.startsWith('loop-'));
  if (!command) return { ignored: 'The comment holds no command of Leash.' };
  const { actor, replyTo } = asked;
  const { key } = parsed.request;
  try {
    if (!known.includes(command.name)) {
      throw new LeashError(`There is no command "${command.name}".${suggest(command.name, known)} Try /loop-help.`);
    }
    const kind = CONTROLS.find((control) => command.name === `loop-${control}`);
    if (kind) return { orders: [{ kind, loop: controlledLoop(kind, command, config), key, actor, replyTo }] };

    const [loops, words] = commandedLoops(command, config);
    const guidance = words.replace(EDIT_TESTS, '').trim() || undefined;
    const editTests = EDIT_TESTS.test(words) || undefined;
    const request = { ...parsed.request, actor, replyTo, retry: true, editTests, guidance };
    const tooLong = reasonTextIsTooLong(request);
    if (tooLong) throw new LeashError(tooLong);
    return { orders: runs(loops, request) };
  } catch (error) {
    if (!(error instanceof LeashError)) throw error;
    return { orders: [{ kind: 'decline', reason: error.message, key, replyTo }] };
  }
}

function controlledLoop(kind: (typeof CONTROLS)[number], { rest }: CommentCommand, config: Config): string | undefined {
  const [word] = firstWord(rest);
  if (!word || kind === 'help') return undefined;
  try {
    return namedLoop(word, config).name;
  } catch (error) {
    // "/loop-stop right now" has to stop, but a slip must not resume every loop.
    if (kind === 'resume') throw error;
    return undefined;
  }
}

function commandedLoops({ name, rest }: CommentCommand, config: Config): [loops: Loop[], guidance: string] {
  if (name === 'loop-run') {
    const [word, guidance] = firstWord(rest);
    if (!word) throw new LeashError('Name the loop to run, as in "/loop-run fix-tests". /loop-help lists them.');
    return [[namedLoop(word, config)], guidance];
  }
  const loops = config.loops.filter(({ on }) => on.comment?.includes(name));
  return [loops.length > 0 ? loops : [findLoop(config, RECIPE_COMMANDS.get(name) ?? name)], rest];
}

function namedLoop(word: string, config: Config): Loop {
  const named = (same: (name: string) => boolean): Loop | undefined => config.loops.find(({ name }) => same(name));
  return (
    named((name) => name === word) ?? named((name) => sameName(name, word)) ?? findLoop(config, word.toLowerCase())
  );
}

/** The word on the command's own line, less the quotes and punctuation around it, and the text after it. */
function firstWord(rest: string): [word: string, after: string] {
  const [written = '', word = ''] = /^[^\S\n]*(\S{0,100})/.exec(rest) ?? [];
  return [word.replace(/^[`'"]+|[`'":,.!]+$/g, ''), rest.slice(written.length)];
}
