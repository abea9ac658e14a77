// Code that makes a test fail at a chosen statement, as a false assertion there would.
import { type CodePlace, type Splice, surfaceOf } from './source.ts';

/**
 * `first` fails only the first time that it is reached, and `again` every time but the first. `after first` fails once a
 * `first` fault has been reached.
 */
export type Timing = 'always' | 'first' | 'again' | 'after first';

/** It is in the message of the failure. The code spells it in two pieces, since runners also print the source. */
export const FAULT = 'leash-planted-fault';

const FLAG = 'leash_fault_struck';
const MESSAGE = '"leash-planted" + "-fault"';

/** Empty where no statement can be put. */
export function faultAt(place: CodePlace, timing: Timing): Splice[] {
  const { source, item, isStatement } = place;
  const at = (start: number, text: string): Splice => ({ source, start, end: start, text });
  const setsFlag = timing === 'first' || timing === 'again';
  const atEnd = (text: string): Splice[] => (setsFlag ? [at(source.text.length, `\n${text}\n`)] : []);
  const when = (first: string, after: string, always = 'true', not = '!'): string =>
    ({ always, first, again: `${not}(${first})`, 'after first': after })[timing];

  if (source.language === 'script' && !source.path.endsWith('.java')) {
    // In `eval`, no type checker objects to it. Every environment has a `console` to hold the flag.
    const error = `Object.assign(new Error(${MESSAGE}), { name: "AssertionError", code: "ERR_ASSERTION" })`;
    const fault = `eval('if (${when(`!console.${FLAG} && (console.${FLAG} = 1)`, `console.${FLAG}`)}) throw ${error}')`;
    const inner = startOfInnerAssertion(place);
    if (inner !== null) return [at(inner, `${fault} || `)];
    return [at(item.start, isStatement ? `${fault}; ` : `${fault} || `)];
  }
  if (!isStatement) return [];
  if (source.language === 'python') {
    const flags = 'vars(__import__("builtins"))';
    const fault = `assert ${when(`${flags}.get("${FLAG}") or ${flags}.update(${FLAG}=1)`, `not ${flags}.get("${FLAG}")`, 'not 1', 'not ')}, ${MESSAGE}`;
    const inner = startOfInnerAssertion(place);
    const indent = /(?<=^|\n)[ \t]*$/.exec(source.text.slice(0, item.start))?.[0];
    return [
      inner === null && indent !== undefined
        ? at(item.start, `${fault}\n${indent}`)
        : at(inner ?? item.start, `${fault}; `),
    ];
  }
  if (source.language === 'go') {
    const tester = testerAt(place);
    const fault = `if ${when(`!${FLAG}`, FLAG)} { ${tester}.Errorf("%s", ${MESSAGE}) }; `;
    return tester ? [at(item.start, setsFlag ? `${fault}${FLAG} = true; ` : fault), ...atEnd(`var ${FLAG} bool`)] : [];
  }
  if (source.language === 'rust') {
    const isSet = `std::env::var("${FLAG}").is_ok()`;
    const set = setsFlag ? `#[allow(unused_unsafe)] unsafe { std::env::set_var("${FLAG}", "1"); } ` : '';
    const fault = `if ${when(`!${isSet}`, isSet)} { ${set}panic!("leash-planted{}", "-fault"); } `;
    return [at(item.start, timing === 'again' ? fault + set : fault)];
  }
  const condition = when(`System.setProperty("${FLAG}", "1") == null`, `System.getProperty("${FLAG}") != null`);
  return [at(item.start, `if (${condition}) throw new AssertionError(${MESSAGE}); `)];
}

/** Where the assertion begins if it follows an arrow or a condition on the same statement. */
function startOfInnerAssertion({ source, item }: CodePlace): number | null {
  if (!/(?:=>|^(?:if|else|for)\b.*) (?:await )?(?:expect|assert\w*|self \. assert\w*) /.test(surfaceOf(item)))
    return null;
  const found = /(?<=(?:=>|[):]|\belse)\s*)(?:await\s+)?(?:expect|assert|self\.assert)/.exec(
    source.text.slice(item.start, item.end),
  );
  return found && item.start + found.index;
}

/** The name of the `*testing.T` to which a Go statement reports. */
function testerAt({ item, around }: CodePlace): string | undefined {
  const own = /\b(\w+) \. (?:Error|Fatal)f? \( [^)]|^(?:assert|require) \. \w+ \( (\w+) ,/.exec(item.code);
  const declared = around.map(({ code }) => /^[^{]*?\b(\w+) \*? ?testing \. TB?\b/.exec(code)?.[1]).findLast(Boolean);
  return own?.[1] ?? own?.[2] ?? declared;
}
