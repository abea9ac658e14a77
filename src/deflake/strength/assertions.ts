// Finds the assertions of one test, before and after a repair, and pairs them.
import { childrenOf, type Item } from '../../gate/additions/outline.ts';
import { declaresTest, isAssertion, isFunction, namesDeclaredBy } from '../../gate/additions/statements.ts';
import type { Version } from './experiment.ts';
import { bodyOf, type CodePlace, namesIn, placesIn, type Source, surfaceOf } from './source.ts';

export interface Assertion extends CodePlace {
  /** It is reached only if the test fails or is still waiting, as a `throw` is, so a passing run may never get there. */
  isIndirect: boolean;
}

export type AssertionPair = Record<Version, Assertion>;

export interface AssertionChanges {
  kept: AssertionPair[];
  lost: Assertion[];
  added: Assertion[];
}

// As with supertest, chai's `should`, Python's mocks and numpy, and an assertion that an arrow function returns.
const WITHIN =
  /(?:\. |=> (?:await )?|^return (?:await )?|^(?:if|else|for)\b.* )(?:expect|assert\w*) [.(]|\. should \.|: assert /;
const EXPECTS_ERROR = /^with .*\b(?:raises|warns|assert[A-Z]\w*) \(/;
const FAILS =
  /^(?:throw|raise|panic)\b|^(?:return )?(?:\w+ \. )?(?:fail|Fail|FailNow|reject) \(|^(?!fmt|errors|err|log)\w+ \. (?:Error|Fatal)f? \(|^assert False\b/;
export const POLLS = /\b(?:wait_?(?:for|until)|poll|eventually|until)\w* \(/i;
const HOOK = /^(?:(?:before|after)(?:Each)?|def (?:set_?up|tear_?down)(?:_method|_function)?) \(/i;
// These only count assertions.
const NOT_A_CHECK = /^expect \. (?:assertions|hasAssertions)\b/;

/** Those in the test's own declarations and the set-up around it, and in the functions of `sources` that these lead to by name. */
export function assertionsOf(declarations: readonly Item[], sources: readonly Source[]): Assertion[] {
  const places = sources.flatMap(placesIn);
  const helpers = places.filter(({ item, around }) => isFunction(item) && ![...around, item].some(declaresTest));
  const used = new Set([...declarations, ...places.flatMap(({ item }) => (HOOK.test(item.code) ? item : []))]);
  // A set's iterator also visits what is added on the way.
  for (const user of used) {
    const names = new Set(namesIn(user));
    for (const { item } of helpers) if (namesDeclaredBy(item).some((name) => names.has(name))) used.add(item);
  }
  const found = places
    .filter(({ item, around }) => [...around, item].some((each) => used.has(each)))
    .flatMap(asAssertion);
  // The call that fails a Go test belongs to the `if` around it.
  return found.filter(
    ({ isIndirect, around }) => !isIndirect || !found.some(({ item }) => item === around.at(-1) && isFailingIf(item)),
  );
}

export function compareAssertions(old: readonly Assertion[], now: readonly Assertion[]): AssertionChanges {
  // Of two that are alike, the earlier may only be a wait for the later.
  const left = now.toReversed();
  const kept: AssertionPair[] = [];
  const lost: Assertion[] = [];
  for (const each of old.toReversed()) {
    const at = left.findIndex((other) => keyOf(other) === keyOf(each));
    const [same] = at < 0 ? [] : left.splice(at, 1);
    if (same) kept.push({ old: each, now: same });
    else lost.unshift(each);
  }
  return { kept, lost, added: left.toReversed() };
}

/** Pairs each lost assertion with the new one that has most names in common with it. */
export function replacementsOf(lost: readonly Assertion[], added: readonly Assertion[]): AssertionPair[] {
  return lost.flatMap((old) => {
    const names = namesIn(old.item);
    const shared = ({ item }: Assertion): number => new Set(namesIn(item).filter((name) => names.includes(name))).size;
    const [now] = added.toSorted((a, b) => shared(b) - shared(a) || a.around.length - b.around.length);
    return now ? { old, now } : [];
  });
}

function asAssertion(place: CodePlace): Assertion[] {
  const { item, source, isStatement } = place;
  const surface = surfaceOf(item);
  const isScript = source.language === 'script';
  if (NOT_A_CHECK.test(item.code) || declaresTest(item)) return [];
  if (isStatement && FAILS.test(item.code)) return [{ ...place, isIndirect: true }];
  const isCall =
    isAssertion(item) && /^(?:await )?(?:assert |[\w .]+ (?:! )?\()/.test(surface) && !/ :?= /.test(surface);
  const isDirect =
    (isCall && (isStatement || (isScript && /^(?:expect|assert)\b/.test(surface)))) ||
    (source.language !== 'rust' && WITHIN.test(surface)) ||
    EXPECTS_ERROR.test(surface) ||
    (source.language === 'go' && isFailingIf(item));
  if (isDirect) return [{ ...place, isIndirect: false }];
  const onlyWaits = isStatement && POLLS.test(surface) && !isFunction(item) && !holdsAssertion(place);
  return onlyWaits ? [{ ...place, isIndirect: true }] : [];
}

function holdsAssertion(place: CodePlace): boolean {
  return childrenOf(place.item).some((item) => {
    const inner = { ...place, item };
    return asAssertion(inner).length > 0 || holdsAssertion(inner);
  });
}

function isFailingIf(item: Item): boolean {
  return item.parts[0] === 'if' && bodyOf(item).some(({ code }) => FAILS.test(code));
}

/** What it checks. The body of a callback or of an `if` is no part of that, and nor is the kind of quotation mark. */
function keyOf({ item }: Assertion): string {
  const written = ({ parts }: Item): string =>
    parts
      .map((part) => (typeof part === 'string' ? part : part.isBlock ? '{}' : `(${part.items.map(written).join()})`))
      .join(' ');
  return written(item)
    .replace(/^(?:\(\) => |return |await |async )+/, '')
    .replaceAll("'", '"');
}
