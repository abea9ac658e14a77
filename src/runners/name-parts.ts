// Takes a test's name apart, to tell how alike two names are.

const DAY_OR_MONTH =
  '(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)(?:[a-z]{0,3}day|r?uary|ch|il|[ey]|ust|t?ember|ober)?';

// A date is the same in every rerun of one day, so no experiment can show that it will change. Go writes a space as `_`.
const DATE_OR_TIME = new RegExp(
  [
    String.raw`(?<!\d)(?:\d{4}[-/._]\d\d?[-/._]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|20\d\d[01]\d[0-3]\d)(?!\d)`,
    String.raw`(?<!\d)\d\d?:\d\d(?::\d\d(?:\.\d{1,9})?)?(?!\d)`,
    String.raw`(?<![a-zA-Z\d])(?:(?:${DAY_OR_MONTH}|\d\d?(?:st|nd|rd|th)?)[,_ ]{1,2}){0,2}${DAY_OR_MONTH}[,_ ]{1,2}(?:\d\d?(?:st|nd|rd|th)?[,_ ]{1,2})?\d{4}(?!\d)`,
  ].join('|'),
  'g',
);

const PART = new RegExp(`${DATE_OR_TIME.source}|[\\p{L}\\p{N}]+`, 'gu');

export function withoutDates(name: string): string {
  return name.replace(DATE_OR_TIME, '<date>');
}

export function hasDate(name: string): boolean {
  return withoutDates(name) !== name;
}

/** Its words, numbers, dates and times. */
export function partsOf(name: string): string[] {
  return name.match(PART) ?? [];
}

/** `text`, with whatever it repeats from the name `from` written as in the name `to`. */
export function withPartsOf(text: string, from: string, to: string): string {
  const [old, wanted] = [partsOf(from), partsOf(to)];
  if (old.length !== wanted.length) return text;
  return text.replace(PART, (part) => (wanted.includes(part) ? part : (wanted[old.indexOf(part)] ?? part)));
}
