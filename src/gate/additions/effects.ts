// What new code in a test file could do to the tests around it.
import { matchesIn } from '../edits.ts';
import type { Item } from './outline.ts';
import {
  declaresSuite,
  declaresTest,
  headOf,
  holdsTest,
  isFunction,
  namesDeclaredBy,
  namesImportedBy,
} from './statements.ts';
import type { Language } from './tokens.ts';

/** A block of the file as it was, with the blocks around it. */
export interface Scope {
  language: Language;
  /** The block's code, and the whole file's. */
  code: string;
  file: string;
  /** Names that the statements of this block and of those around it declare or import. */
  names: ReadonlySet<string>;
  isTest: boolean;
  inside(items: readonly Item[], owner: Item, isTest: boolean): Scope;
  declares(name: string): boolean;
  /** Whether a new definition of the name would change nothing for the old code. */
  isFree(name: string): boolean;
  /** Whether the statement assigns, or hands one of the file's variables to code that could change it. */
  isChangedBy(item: Item): boolean;
  /** The function of the file that the statement calls, if that function declares a test. */
  testHelperOf(item: Item): Item | undefined;
}

// These reach every test of the file, wherever they stand.
const REACHES_WHOLE_FILE =
  /\. only\b|\bonly : true|\b(?:fit|fdescribe) \(|\b(?:vi|jest) \. (?:(?:un|do)?[mM]ock|hoisted|retryTimes|setConfig) \(|\bmock \. module\b|\b(?:process|os|sys|pytest) \. _?[eE]xit\b|\bglobal \w|\bglobals \(|\bmacro_rules\b/;
// These reach the tests of their own block.
const REACHES_BLOCK = /\b(?:before|after)(?:Each|All)? \(|\bautouse\b/;
const REPLACES_CODE = /\b(?:spyOn|stub\w*|mock|patch|setattr|useFakeTimers) [(.]/;
// At the end of an old test, these could still overturn its result.
const ENDS_TEST = /\b(?:skip|skipTest|Skip\w*|todo|xfail|recover|plan) \(|^return\b/;
// A runner calls or reads these without being asked to.
const SPECIAL_NAME =
  /^(?:(?:set_?up|tear_?down)(?:_?(?:module|class|method|function))?|pytest\w+|__\w+__|load_tests|init|TestMain|_)$/i;
const MUTATION =
  /(?<![\w$]|[.:] |\b(?:const|let|var|mut) )([\w$]+)((?: \. [\w$]+| \[ [^\]]* \])*) (?:[+*|&-]?= |\+\+|--|\. (?:pop|shift|splice|clear|delete|remove|update|fill|push|append|add|set) \()|\b(?:delete|del|Object \. (?:assign|definePropert\w+) \() ([\w$]+)/g;
const BUILT_IN = /^(?:assert|expect|Object|Array|JSON|Math|Number|String|builtins)$/;

export function scopeOf(
  items: readonly Item[],
  language: Language,
  outer?: { scope: Scope; owner: Item; isTest: boolean },
): Scope {
  const code = items.map((item) => item.code).join(' ; ');
  const own = new Set(items.flatMap((item) => [...namesDeclaredBy(item), ...namesImportedBy(item)]));
  const variables = new Set(
    items.filter((item) => !isFunction(item) && !item.code.includes('require (')).flatMap(namesDeclaredBy),
  );
  const helpers = items.filter((item) => isFunction(item) && holdsTest(item));
  const isClass = outer !== undefined && language === 'python' && /\bclass \w+$/.test(headOf(outer.owner));
  const scope: Scope = {
    language,
    code,
    file: outer?.scope.file ?? code,
    names: new Set([...(outer?.scope.names ?? []), ...own]),
    isTest: outer?.isTest ?? false,
    inside: (inner, owner, isTest) => scopeOf(inner, language, { scope, owner, isTest }),
    declares: (name) => own.has(name) || (name === '_' && scope.isTest),
    isFree(name) {
      if (own.has(name) || SPECIAL_NAME.test(name)) return false;
      // Any other method could override one of the base class, such as `assertEqual`.
      if (isClass) return /^(test|_[a-z_]+$)/.test(name) && !code.includes(`. ${name} `);
      const word = name.replaceAll('$', '\\$');
      const isUsed = new RegExp(String.raw`(?<![\w$]|\. )${word}(?![\w$]| :)`).test(code);
      const locals = [
        String.raw`\b(?:const|let|var|function|def) ${word} `,
        `[;{] ${word} :?= `,
        String.raw` ${word} (?:, \w+ )*(?:\) )?=>`,
      ];
      const isLocal = new RegExp(locals.join('|')).test(code);
      return !isUsed || (isLocal && !scope.names.has(name));
    },
    isChangedBy: (item) =>
      matchesIn(item.code, /(?<![\w$]|\. )([\w$]+)(?: \. \w+)* \(/g).some((name) => variables.has(name)) ||
      [...item.code.matchAll(MUTATION)].some(([, name = '', , other = name]) => scope.names.has(other)),
    testHelperOf: (item) =>
      helpers.find((helper) => item.parts.length === 2 && namesDeclaredBy(helper)[0] === item.parts[0]) ??
      outer?.scope.testHelperOf(item),
  };
  return scope;
}

export function affectsOtherTests(item: Item, scope: Scope): boolean {
  const { code } = item;
  if (REACHES_WHOLE_FILE.test(code) || changesSharedValue(item, scope)) return true;
  if (declaresSuite(item) || declaresTest(item)) return false;
  if (REACHES_BLOCK.test(code)) return true;
  if (scope.isTest) return ENDS_TEST.test(code);
  return !isFunction(item) && !holdsTest(item) && REPLACES_CODE.test(code);
}

/** A change is allowed if the old tests make the same one, or if it is made twice: a setting is changed and put back. */
function changesSharedValue({ code }: Item, { language, names, file, isTest, declares }: Scope): boolean {
  return [...code.matchAll(MUTATION)].some(([found, first = '', member, name = first]) => {
    // In Python, assigning to a plain name makes a new local variable.
    if (language === 'python' && member === '' && found.endsWith('= ')) return false;
    const isOwn =
      (isTest && declares(name)) || new RegExp(String.raw`\b(?:const|let|var) ${name} |[;{] ${name} :=`).test(code);
    const isShared = (names.has(name) || BUILT_IN.test(name)) && !isOwn;
    const isPutBack = member !== '' && found.endsWith(' = ') && code.split(found).length > 2;
    return isShared && !isPutBack && !file.match(MUTATION)?.includes(found);
  });
}
