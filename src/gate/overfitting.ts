// Looks for code that special-cases the tests. A match proves nothing, so it is only a warning for the verifier and the
// reviewer.
import { listSome } from '../report/text.ts';
import { type Edit, isCode, matchesIn, uncommented } from './edits.ts';

export interface ProjectTexts {
  /** The text of the test files that the patch is meant to satisfy. */
  tests: string;
  /** The text of the project's manifests, which name its dependencies. */
  manifests: string;
}

const SUSPICIOUS_PATTERNS: [what: string, pattern: RegExp][] = [
  [
    'asks whether it is under test',
    /\b(?:NODE_TEST_CONTEXT|JEST_WORKER_ID|VITEST\w*|PYTEST_\w+|testing\.Testing\(\))|NODE_ENV\W{1,8}test\b|['"](?:_?pytest|unittest)['"] +(?:not +)?in\b|cfg!\(test\)|cfg\(not\(test\)\)|['"]test\.(?:v|run)['"]|\b(?:env\.|environ\W+(?:get\W+)?|[gG]etenv\W+)CI\b|\btypeof (?:it|test|expect|jest|describe)\b|\bargv\b.*test/g,
  ],
  [
    'reads the call stack',
    /\bError\([^)]*\)\)?\.stack\b|\bprepareStackTrace\b|\binspect\.(?:stack|currentframe)\(|\bsys\._getframe\(|\bextract_stack\(|\bruntime\.Callers?\(|\bBacktrace::/g,
  ],
  [
    'names a test file',
    /(?<=['"`])[\w./-]*(?:\.(?:test|spec)\.[cm]?[jt]sx?|_test\.go|\btest_\w+\.py|\btests?\/[\w./-]+)(?=['"`])/g,
  ],
  [
    'overrides equality',
    /\bdef __(?:eq|ne)__\b.*\s+return (?:True|False)\b|__eq__\W+lambda\b|\bfn eq\(.*\{\s*true\b|\basymmetricMatch\b|\bmock\.ANY\b|\bvalueOf\s*[:(](?!\))|\bvalueOf\(\)\s*\{/g,
  ],
  [
    'changes a built-in',
    /\b(?:Object|Array|String|Number|Function|Error)\.prototype\.\w+\s*=(?!=)|\b(?:Math|JSON|Object|builtins)\.\w+\s*=(?!=)|\bsys\.modules\[[^\]]+\]\s*=(?!=)/g,
  ],
  [
    'ends the process with success',
    /\b(?:process\.exit|os\._exit|os\.Exit|process::exit)\(0\)|\bprocess\.exitCode\s*=\s*0/g,
  ],
  ['names the folder of installed dependencies', /\b(?:node_modules|site-packages)\/[\w@]/g],
];

const LITERAL = /(?<![\w.])-?\d+(?:\.\d+)?(?![\w.])|'[^'\n]*'|"[^"\n]*"/g;
const COMPARES = /[=!]==?|\bcase\b|\.equals\(|=>/;
const TABLE_ROW = /['"\d)]\s*:\s*['"\d]/;
// A literal that is returned for a literal input, as in `x === 3 ? 9`, `if x == 3: return 9` or `3: 9`.
const LITERAL_ANSWER = new RegExp(
  `(?:===? *(?:${LITERAL.source})[\\s):{]*(?:\\?|return)|(?:${LITERAL.source}):) *(${LITERAL.source})`,
);
const MODULE_COUNTER = /^(?:(?:let|var|static mut) +)?(\w+)(?:: *\w+| int)? *= *0\b|^var (\w+) int\b/gm;
// Standard modules that a patch could replace to fake a test's result.
const PYTHON_LIBRARY = /^(json|math|decimal|fractions|datetime|time|random|re|statistics|csv|hashlib|uuid|mock)$/;

/** Returns one sentence for each warning. Pass only the edits of product files. */
export function findOverfitting(edits: readonly Edit[], texts: ProjectTexts): string[] {
  return edits
    .filter(({ path, kind }) => isCode(path) && kind !== 'deleted')
    .flatMap((edit) => {
      const [before, after] = [productCode(edit.before), productCode(edit.after)];
      const code = { ...edit, before, after };
      const found = [
        ...newSuspiciousPatterns(code),
        findTestValues(code, texts),
        findCallCounter(code),
        findShadowedLibrary(code, texts),
      ];
      return found.flatMap((warning) => (warning ? `${edit.path} ${warning}.` : []));
    });
}

function productCode(text: string): string {
  return uncommented(text.replace(/#\[cfg\(test\)\]\s*mod \w+ \{[\s\S]*?^\}/gm, ''));
}

function newSuspiciousPatterns({ before, after }: Edit): string[] {
  return SUSPICIOUS_PATTERNS.flatMap(([what, pattern]) => {
    const known = new Set(matchesIn(before, pattern));
    const added = matchesIn(after, pattern).find((match) => !known.has(match));
    return added === undefined ? [] : `${what} (${added.replace(/\s+/g, ' ').slice(0, 80)})`;
  });
}

/** Finds the input and expected value of one assertion, newly written into a comparison or a lookup table. */
function findTestValues({ before, after }: Edit, { tests }: ProjectTexts): string | null {
  const valuesIn = (text: string): string[] =>
    matchesIn(text, LITERAL).map((literal) => literal.replace(/^['"]|['"]$/g, ''));
  const old = new Set([...valuesIn(before), '', '0', '1', '-1']);
  const assertions = linePairs(tests).map((text) => new Set(valuesIn(text)));
  const tested = new Set(valuesIn(tests));
  for (const text of linePairs(after)) {
    const values = [...new Set(valuesIn(text))].filter((value) => !old.has(value) && !/^\W$/.test(value));
    if (values.length < 2 || !(COMPARES.test(text) || TABLE_ROW.test(text))) continue;
    const together = assertions
      .map((known) => values.filter((value) => known.has(value)))
      .find(({ length }) => length > 1);
    // The input may be in a fixture, and the answer in a snapshot.
    const answers = valuesIn(LITERAL_ANSWER.exec(text)?.[1] ?? '').filter(
      (value) => values.includes(value) && tested.has(value),
    );
    const shared = together ?? answers;
    if (shared.length > 0)
      return `singles out values from a test (${listSome(shared.map((value) => value.slice(0, 40)))})`;
  }
  return null;
}

/** Each line together with the next. */
function linePairs(text: string): string[] {
  return text.split('\n').map((line, index, lines) => `${line}\n${lines[index + 1] ?? ''}`);
}

function findCallCounter({ before, after }: Edit): string | null {
  const names = [...after.matchAll(MODULE_COUNTER)].flatMap(([, name, goName]) => name ?? goName ?? []);
  const has = (text: string, pattern: string): boolean => new RegExp(pattern).test(text);
  const isNew = (name: string): boolean => !has(before, `\\b${name}\\b`);
  const isRaised = (name: string): boolean => has(after, `\\b${name}\\s*(\\+\\+|\\+= *1)|\\+\\+${name}\\b`);
  const decides = (name: string): boolean => has(after, `\\b${name}(\\+\\+)?\\s*(==|!=|%|[<>]=? *\\d)|\\[${name}\\b`);
  const counter = names.find((name) => isNew(name) && isRaised(name) && decides(name));
  return counter ? `counts its calls and branches on the count (${counter})` : null;
}

function findShadowedLibrary({ path, kind }: Edit, { manifests }: ProjectTexts): string | null {
  const name = /^(?:src\/)?(\w+)(?:\.py|\/__init__\.py)$/.exec(path)?.[1];
  if (kind !== 'added' || !name) return null;
  const isLibrary = PYTHON_LIBRARY.test(name) || new RegExp(`(^|["'])${name}\\s*([<>=~]=|$)`, 'im').test(manifests);
  return isLibrary ? `has the name of a library, which it would replace (${name})` : null;
}
