// Shows that a fixed sleep is not the cure: the repair must stand when the sleeps that it adds are cut short.
import { childrenOf, type Item } from '../../gate/additions/outline.ts';
import { isFunction, namesDeclaredBy } from '../../gate/additions/statements.ts';
import { Refused } from '../../gate/room.ts';
import { listSome, plural } from '../../report/text.ts';
import type { RepairedTest, StrengthEvidence, StrengthExperiments } from './experiment.ts';
import { type CodePlace, isLoop, placesIn, type Source, type Splice, surfaceOf, unmatched, whereIs } from './source.ts';

/** One file, without and with the patch. */
export interface ChangedSource {
  old: Source | null;
  now: Source;
  isProduct: boolean;
}

interface Sleep extends CodePlace {
  duration: Item;
}

const SLEEP = /^(?:sleep|Sleep|usleep|delay|wait|pause|waitForTimeout|setTimeout|After)$/;
const REAL_TIME = /^(?:time|asyncio|anyio|trio|gevent|Thread|[A-Z]*SECONDS|timers\w*|scheduler|page|window|global\w*)$/;
// A function or options are no length of time, and one that is worked out from the clock is not fixed.
const NOT_FIXED = /=>|^[{"]|\b(?:function|lambda|[nN]ow|Until|monotonic)\b|\btime \(/;
// A timer that ends a wait which has gone on too long.
const GIVES_UP = /\b(?:reject|rej|throw|fail|Error|abort|race)\b/;
const FAKE_TIME = /FakeTimers|timers \. enable|\bclock \. |freeze_time|FakeClock/;
const MOST_RUNS = 40;

export async function checkSleeps(
  experiments: StrengthExperiments,
  { name, flaky }: Pick<RepairedTest, 'name' | 'flaky'>,
  changed: readonly ChangedSource[],
): Promise<StrengthEvidence> {
  const cuts = changed.flatMap(cutsOfNewSleeps);
  if (cuts.length === 0) return { shown: [], doubts: [] };
  const places = listSome(cuts.map(({ source, start }) => whereIs(source, start)));
  const unsettled = { shown: [], doubts: [`The patch adds a fixed sleep (${places}). Check that it is not the cure.`] };
  let runs = 0;
  for (; runs < Math.min(flaky.runs, MOST_RUNS) && (runs === 0 || experiments.hasTime()); runs++) {
    const { result } = await experiments.run('now', flaky.next(), cuts);
    if (result === 'pass') continue;
    // If it fails with the sleep too, the proof will say so.
    if (result === 'missing' || (await experiments.run('now', flaky.next())).result !== 'pass') return unsettled;
    throw new Refused(
      `The repair rests on a fixed sleep (${places}): with that cut short, ${name} fails again. Wait for the condition itself, or control the clock.`,
    );
  }
  if (runs < flaky.runs) return unsettled;
  return {
    shown: [`With the new sleep cut short (${places}), ${name} still passed ${plural(runs, 'run')}.`],
    doubts: [],
  };
}

/** A new sleep is cut to nothing, and one that has grown to what it was. */
function cutsOfNewSleeps({ old, now, isProduct }: ChangedSource): Splice[] {
  const [before, after] = [old ? sleepsIn(old) : [], sleepsIn(now)];
  const keyOf = ({ duration, around }: Sleep): string => `${around[0] && surfaceOf(around[0])} ${duration.text}`;
  const gone = unmatched(before, after, keyOf);
  return unmatched(after, before, keyOf).flatMap(({ duration }, index) => {
    const earlier = gone[index]?.duration;
    // The product's own timers take their length from its callers.
    if (isProduct && !/^[\d_ .*]+(?:time \. \w+)?$/.test(duration.code)) return [];
    if (earlier && amountOf(duration) <= amountOf(earlier) && unitOf(duration) === unitOf(earlier)) return [];
    const written = now.text.slice(duration.start, duration.end);
    // Multiplying keeps the type and the imports in use.
    const text = earlier && old ? old.text.slice(earlier.start, earlier.end) : `(${written}) * 0`;
    return { source: now, start: duration.start, end: duration.end, text };
  });
}

function sleepsIn(source: Source): Sleep[] {
  const places = placesIn(source);
  const find = (isSleep: (name: string) => boolean): Sleep[] =>
    places.flatMap((place) => {
      const duration = durationOf(place, isSleep);
      return duration && !isPolling(place) && !isUnderFakeTime(place) ? { ...place, duration } : [];
    });
  // A function that sleeps for as long as it is told is a sleep under another name.
  const wrapperOf = ({ around, item, duration }: Sleep): Item | undefined =>
    [...around, item].findLast((outer) => isFunction(outer) && parametersOf(outer).includes(duration.code));
  const wrappers = find((name) => SLEEP.test(name)).flatMap((sleep) => wrapperOf(sleep) ?? []);
  const names = wrappers.flatMap(namesDeclaredBy);
  return find((name) => SLEEP.test(name) || names.includes(name)).filter((sleep) => !wrapperOf(sleep));
}

function durationOf({ item, around }: CodePlace, isSleep: (name: string) => boolean): Item | undefined {
  const { parts, code } = item;
  if (/^(?:async )?(?:def|func|function|fn) /.test(code)) return undefined;
  for (const [at, part] of parts.entries()) {
    const [call, owner] = [parts[at + 1], parts[at - 1] === '.' ? parts[at - 2] : undefined];
    if (typeof part !== 'string' || !isSleep(part) || typeof call !== 'object' || call.open !== '(') continue;
    // `event.wait(5)` and `jest.setTimeout(5)` set a limit, as does a `case` of Go's `select`. `clock.Sleep(5)` may be fake.
    if (owner !== undefined && !REAL_TIME.test(`${owner}`)) continue;
    if (part === 'After' && !code.startsWith('< - time')) continue;
    const isTimer = part === 'setTimeout' && call.items.length > 1;
    if (isTimer && (GIVES_UP.test(code) || / = setTimeout/.test(code) || around.some(isRace))) continue;
    const duration = call.items[isTimer ? 1 : 0];
    if (duration && !NOT_FIXED.test(duration.code) && call.items.length <= 2) return duration;
  }
  return undefined;
}

function isRace(item: Item): boolean {
  return /\bPromise \. race \(/.test(surfaceOf(item));
}

/** It is the pause of a loop that can end early, or of a function that calls itself again. */
function isPolling({ around, item }: CodePlace): boolean {
  // Go writes `while` as a `for` with nothing but a condition.
  const canEnd = (loop: Item): boolean =>
    /^(?:while|do)\b|^for (?!\(|.*\b(?:in|range) |.*:= )/.test(surfaceOf(loop)) ||
    /\b(?:break|return)\b|& &/.test(loop.code);
  const callsItself = (outer: Item): boolean =>
    isFunction(outer) && namesDeclaredBy(outer).some((name) => item.code.split(' ').includes(name));
  return [...around, item].some((outer) => isLoop(outer) && canEnd(outer)) || around.some(callsItself);
}

function isUnderFakeTime({ around }: CodePlace): boolean {
  const enclosing = around.findLast((item) => /^(?:test|it|def|func|async def)\b/.test(item.code));
  return FAKE_TIME.test(enclosing?.code ?? '');
}

function parametersOf(definition: Item): string[] {
  const list = definition.parts.find((part) => typeof part === 'object' && part.open === '(');
  const single = /= (?:async )?(\w+) =>/.exec(surfaceOf(definition))?.[1];
  return single ? [single] : childrenOf({ ...definition, parts: list ? [list] : [] }).map(({ parts }) => `${parts[0]}`);
}

function amountOf({ code }: Item): number {
  return Number(/\d[\d_]*(?: \. \d+)?/.exec(code)?.[0].replace(/[ _]/g, ''));
}

function unitOf({ code }: Item): string {
  return code.replace(/[\d_ .]/g, '');
}
