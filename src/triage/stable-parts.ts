// Tells what matters in a failure's message by experiment: the parts that differ between its reruns are noise.
import type { StableParts, Target } from '../report/target.ts';
import { withoutDates } from '../runners/name-parts.ts';
import { hashOf } from '../system/hash.ts';
import { withoutClockOrPlace } from './fingerprint.ts';

type Fingerprinted = Pick<Target, 'fingerprint' | 'stable'>;

// A whole word, number, id or path, so that two random ones never agree in part; or else a run of punctuation.
const PART = /[\p{L}\p{N}_./+=-]+|[^\p{L}\p{N}_./+=\s-]+/gu;
const VALUE = /[\d/]/;

function partsOf(message: string): string[] {
  return withoutDates(withoutClockOrPlace(message)).match(PART) ?? [];
}

/** The items of `list` that `other` has too, each at most as often as it is there. */
function common(list: readonly string[], other: readonly string[]): string[] {
  const left = new Map<string, number>();
  for (const item of other) left.set(item, (left.get(item) ?? 0) + 1);
  return list.filter((item) => {
    const count = left.get(item) ?? 0;
    left.set(item, count - 1);
    return count > 0;
  });
}

function longest(samples: readonly string[][]): number {
  return Math.max(...samples.map(({ length }) => length));
}

function hash(parts: readonly string[], length = 12): string {
  return hashOf(parts.join(' '), length);
}

/** Whether `message` differs from these reruns' messages only where they differ from each other. */
export function differsOnlyInNoise(message: string, reruns: readonly string[]): boolean {
  if (reruns.length === 0) return false;
  const [parts, samples] = [partsOf(message), reruns.map(partsOf)];
  const stable = samples.reduce(common);
  return common(stable, parts).length === stable.length && parts.length <= longest(samples);
}

/** From the messages of one failure on `tree`. Undefined for a single message, which shows nothing about noise. */
export function stablePartsOf(messages: readonly string[], tree: string): StableParts | undefined {
  if (messages.length < 2) return undefined;
  const samples = [...new Set(messages)].map(partsOf);
  const stable = samples.reduce(common);
  const keepsOrder = samples.every((parts) => hash(common(parts, stable)) === hash(stable));
  return {
    tree,
    words: hash(stable.filter((part) => !VALUE.test(part)).sort()),
    values: stable.filter((part) => VALUE.test(part)).map((value) => hash([value], 6)),
    order: keepsOrder ? hash(stable) : null,
    varying: longest(samples) - stable.length,
  };
}

/** Whether two runs saw a target go wrong in the same way. */
export function failsAlike(earlier: Fingerprinted, later: Fingerprinted): boolean {
  const [one, other] = [earlier.stable, later.stable];
  if (!one || !other) return earlier.fingerprint === later.fingerprint;
  if (one.words !== other.words) return false;
  // A second run on the same code is itself a rerun, and shows up what is fixed only within a run, such as a build's id.
  if (one.tree === other.tree) return true;

  const [fewer, more] = one.values.length <= other.values.length ? [one, other] : [other, one];
  if (common(fewer.values, more.values).length < fewer.values.length) return false;
  // A value that one run saw vary may have come out the same by chance in all the reruns of the other.
  const unmatched = more.values.length - fewer.values.length;
  if (unmatched > 0) return unmatched <= fewer.varying - more.varying;
  return one.order === null || other.order === null || one.order === other.order;
}

/** For two runs that failed alike: the later one's parts, less those that the earlier one shows to be noise. */
export function withNoiseOfBoth(earlier?: StableParts, later?: StableParts): StableParts | undefined {
  if (!earlier || !later) return later ?? earlier;
  const values = common(later.values, earlier.values);
  const varying = later.varying + later.values.length - values.length;
  return { ...later, values, varying, order: earlier.order === later.order ? later.order : null };
}
