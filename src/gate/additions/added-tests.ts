// Decides whether an edit of a test file only adds to it, so that the existing tests are as strong as before. Every old
// statement must be there unchanged and in order, and each new one must be of a kind that is harmless where it stands.
import { type Edit, linesOf, without } from '../edits.ts';
import { affectsOtherTests, type Scope, scopeOf } from './effects.ts';
import { type Group, type Item, outlineOf } from './outline.ts';
import {
  declaresSuite,
  declaresTest,
  importsOf,
  isAssertion,
  isImport,
  namesDeclaredBy,
  TYPE_TEST,
  titleOf,
  wrapsTests,
} from './statements.ts';
import { isTable, takesTable } from './tables.ts';
import { type Language, languageOf } from './tokens.ts';

/**
 * What may be added to a group. `suite`: tests and what they need. `test`: assertions and subtests. `table`: rows.
 * `closed`: nothing. The brackets of a call take nothing themselves, but say what the groups in its arguments are.
 */
type PlaceInTestFile = 'suite' | 'test' | 'table' | 'closed' | 'suite-call' | 'test-call' | 'table-call';

type TextEdit = Pick<Edit, 'path' | 'before' | 'after'>;

// Comments that a compiler or a runner obeys.
const DIRECTIVE = /^\/\/\s*(go:|\+build)|@(vitest|jest)-|@ts-nocheck|^#.*coding[:=]/;
// These decide only which line a failure is reported at.
const MARKS_HELPER = /^(?:tb? \. Helper \( \)|__tracebackhide__ = True)$/;

/** Whether the edit adds a test, a row or an assertion, and leaves the existing tests as strong as they were. */
export function onlyAddsTests(edit: TextEdit): boolean {
  return (countAdditions(edit) ?? 0) > 0;
}

/** Also true of a step on the way to a new test, such as its import. */
export function keepsExistingTests(edit: TextEdit): boolean {
  return countAdditions(edit) !== null;
}

/** Null if the edit does anything but add. */
function countAdditions({ path, before, after }: TextEdit): number | null {
  const language = languageOf(path);
  const old = language && outlineOf(before, language);
  const now = language && outlineOf(after, language);
  if (!language || !old || !now || without(old.comments, now.comments).length > 0) return null;
  if (without(now.comments, old.comments).some((comment) => DIRECTIVE.test(comment))) return null;
  // The comments in a Go example are its expected output.
  const examples = (text: string): string[] => text.match(/^func Example[\s\S]*?^\}/gm) ?? [];
  if (without(examples(before), examples(after)).length > 0) return null;
  const comparison = new Comparison(language, TYPE_TEST.test(path));
  return comparison.onlyGrows(old.items, now.items, 'suite', scopeOf(old.items, language))
    ? comparison.additions
    : null;
}

class Comparison {
  additions = 0;

  constructor(
    private readonly language: Language,
    private readonly isTypeTest: boolean,
  ) {}

  onlyGrows(before: Item[], after: Item[], place: PlaceInTestFile, scope: Scope): boolean {
    const holdsImports = place === 'suite';
    if (holdsImports && !this.keepsImports(before, after, scope)) return false;
    const isCompared = (item: Item): boolean => !holdsImports || !isImport(item, this.language);
    const old = before.filter(isCompared);
    let next = 0;
    for (const item of after.filter(isCompared)) {
      const was = old[next];
      if (was && (was.text === item.text || plansMore(was, item) || this.isExtended(was, item, place, scope))) next++;
      else if (!this.mayAdd(item, place, scope, old, next === old.length)) return false;
    }
    return next === old.length;
  }

  private keepsImports(before: Item[], after: Item[], scope: Scope): boolean {
    const [old = [], now = []] = [before, after].map((items) =>
      items.filter((item) => isImport(item, this.language)).flatMap(importsOf),
    );
    const isIn = (imports: typeof old, key: string): boolean => imports.some((each) => each.key === key);
    return (
      old.every(({ key }) => isIn(now, key)) &&
      now.every(({ key, name }) => isIn(old, key) || (name !== null && scope.isFree(name)))
    );
  }

  /** Whether `now` is the same statement, with additions inside its brackets. */
  private isExtended(was: Item, now: Item, place: PlaceInTestFile, scope: Scope): boolean {
    if (place === 'closed' || place === 'table' || was.parts.length !== now.parts.length) return false;
    const counted = this.additions;
    const isSame = was.parts.every((part, index) => {
      const other = now.parts[index];
      if (typeof part === 'string' || typeof other !== 'object') {
        return part === other || (was.parts[index - 1] === 'each' && this.hasMoreRows(`${part}`, `${other}`));
      }
      if (part.open !== other.open || part.isBlock !== other.isBlock) return false;
      const inner = placeOf(part, was, index, place, scope);
      if (inner !== 'table' && part.isTupleOfOne !== other.isTupleOfOne) return false;
      return this.onlyGrows(
        part.items,
        other.items,
        inner,
        part.isBlock ? scope.inside(part.items, was, inner === 'test') : scope,
      );
    });
    if (!isSame) this.additions = counted;
    return isSame;
  }

  /** For a table that is written as a template, under its line of headings. */
  private hasMoreRows(before: string, after: string): boolean {
    const [old = [], now = []] = [before, after].map((text) =>
      linesOf(text.slice(1, -1).trim()).map((line) => line.replace(/\s*\|\s*/g, '|').trim()),
    );
    if (!before.startsWith('`') || old[0] !== now[0] || without(old, now).length > 0) return false;
    this.additions += now.length - old.length;
    return true;
  }

  private mayAdd(item: Item, place: PlaceInTestFile, scope: Scope, siblings: Item[], isLast: boolean): boolean {
    if (MARKS_HELPER.test(item.code)) return true;
    if (place !== 'suite' && place !== 'test' && place !== 'table') return false;
    if (this.isTypeTest && place === 'suite' && !item.code.startsWith('declare ')) {
      this.additions++;
      return namesDeclaredBy(item).every(scope.isFree);
    }
    const kind = place === 'table' ? rowKind(item, siblings) : statementKind(item, place, scope, siblings, isLast);
    if (kind === null || affectsOtherTests(item, scope)) return false;
    if (kind === 'check') this.additions++;
    return true;
  }
}

/** A test that says how many assertions it makes has to raise that number for a new one. */
function plansMore(was: Item, now: Item): boolean {
  const [old, planned] = [was, now].map(({ code }) => /^(t \. plan|expect \. assertions) \( (\d+) \)$/.exec(code));
  return Boolean(old && planned && old[1] === planned[1] && Number(planned[2]) > Number(old[2]));
}

function placeOf(group: Group, item: Item, index: number, place: PlaceInTestFile, scope: Scope): PlaceInTestFile {
  // Brackets after a name call it or index it.
  if (place === 'table-call')
    return group.isBlock || /^(?!(of|in)$)\w+$/.test(`${item.parts[index - 1] ?? ''}`) ? 'closed' : 'table';
  if (place === 'suite-call' || place === 'test-call') {
    if (!group.isBlock) return 'closed';
    return place === 'suite-call' ? 'suite' : 'test';
  }
  if (!group.isBlock && takesTable(item, index, scope.testHelperOf(item))) return 'table-call';
  if (!group.isBlock && isTable(item, index, scope.code)) return 'table';
  if (index !== item.parts.length - 1) return 'closed';
  if (declaresTest(item)) return group.isBlock ? 'test' : 'test-call';
  const isWrapper = place === 'suite' && wrapsTests(item);
  if (declaresSuite(item) || isWrapper) return group.isBlock ? 'suite' : 'suite-call';
  return 'closed';
}

/** `check`: it tests something. `support`: a check may need it. Null: it may not be added here. */
type Kind = 'check' | 'support' | null;

/** In a table with keys, a row with an old key would replace the old row. */
function rowKind({ parts }: Item, rows: Item[]): Kind {
  const keyOf = (row: Item['parts']): string | null => (row[1] === ':' ? `${row[0]}`.replace(/["'`]/g, '') : null);
  const key = keyOf(parts);
  const isSpread = parts[0] === '.' || parts[0] === '*';
  return isSpread || (key !== null && rows.some((row) => keyOf(row.parts) === key)) ? null : 'check';
}

function statementKind(item: Item, place: 'suite' | 'test', scope: Scope, siblings: Item[], isLast: boolean): Kind {
  const names = namesDeclaredBy(item);
  const isLocal = place === 'test' && isLast && !/^(function|var) /.test(item.code);
  // After the last old statement of a test, a variable may be reused, but not hide one from further out.
  if (!names.every((name) => scope.isFree(name) || (isLocal && scope.declares(name)))) return null;

  const title = titleOf(item);
  const isSnapshot = /^exports \[ "" \] = ""$/.test(item.code);
  if (declaresTest(item) || isSnapshot) {
    return title !== undefined && siblings.some((other) => titleOf(other) === title) ? null : 'check';
  }
  if (declaresSuite(item)) return 'check';
  // It could run before an old assertion, and change what that one sees.
  if (isAssertion(item)) return isLast || !scope.isChangedBy(item) ? 'check' : null;
  if (place === 'test' && isLast)
    return /\b(assert|assume|expect|should|t \. [A-Z]|raises)/.test(item.code) ? 'check' : 'support';
  if (place === 'suite' && (wrapsTests(item) || scope.testHelperOf(item))) return 'check';
  return names.length > 0 && (place === 'suite' || !scope.isChangedBy(item)) ? 'support' : null;
}
