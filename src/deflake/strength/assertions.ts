// Finds the assertions of one test, before and after a repair, and pairs them.
import { childrenOf, type Item } from '../../gate/additions/outline.ts';
import { declaresTest, isAssertion, isFunction, namesDeclaredBy } from '../../gate/additions/statements.ts';
import { bodyOf, namesIn, type Place, placesIn, type Source, surfaceOf, unmatched } from './source.ts';

export interface Assertion extends Place {
  /** It is reached only if the test fails or is still waiting, as a `throw` is, so a passing run may never get there. */
  isIndirect: boolean;
}

export interface AssertionChanges {
  kept: { old: Assertion; now: Assertion }[];
  lost: Assertion[];
  added: Assertion[];
}

// As with supertest, chai's `should`, Python's mocks and numpy, and an assertion that an arrow function returns.
const WITHIN = /(?:\. |=> (?:await )?|^return (?:await )?|\) |: )(?:expect|assert\w*) [.(]|\. should \.|: assert /;
const EXPECTS_ERROR = /^with .*\b(?:raises|warns|assert[A-Z]\w*) \(/;
const FAILS =
  /^(?:throw|raise|panic)\b|^(?:return )?(?:\w+ \. )?(?:fail|Fail|FailNow|reject) \(|^(?!fmt|errors|err|log)\w+ \. (?:Error|Fatal)f? \(|^assert False\b/;
export const POLLS = /\b(?:wait_?(?:for|until)|poll|eventually|until)\w* \(/i;
// Rust's `expect` unwraps a value, and these only count assertions.
const NOT_A_CHECK = /^expect \. (?:assertions|hasAssertions)\b/;

/** Those in the test's own declarations, and in the functions of `sources` that these lead to by name. */
export function assertionsOf(declarations: readonly Item[], sources: readonly Source[]): Assertion[] {
  const places = sources.flatMap(placesIn);
  const helpers = places.filter(({ item, around }) => isFunction(item) && ![...around, item].some(declaresTest));
  const used = new Set(declarations);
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
  const [lost, added] = [unmatched(old, now, keyOf), unmatched(now, old, keyOf)];
  const waiting = now.filter((each) => !added.includes(each));
  const kept = old
    .filter((each) => !lost.includes(each))
    .flatMap((each) => {
      const at = waiting.findIndex((other) => keyOf(other) === keyOf(each));
      return waiting.splice(at, 1).map((other) => ({ old: each, now: other }));
    });
  return { kept, lost, added };
}

function asAssertion(place: Place): Assertion[] {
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

function holdsAssertion(place: Place): boolean {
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
