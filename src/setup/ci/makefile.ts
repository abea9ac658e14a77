// Reads a target out of a Makefile, far enough to see which commands it runs.

const RULE = /^([^\s#:=][^#:=\n]*):(?![:=])([^\n#;=]*).*\n((?:\t.*\n|#.*\n|\n)*)/gm;
const VARIABLE = /^(?:export )?(\w+)[ \t]*[:?]?=[ \t]*(.*)$/gm;
const REFERENCE = /\$\$|\$[({](\w+)[)}]/g;
const BUILT_IN = { MAKE: 'make', CC: 'cc', CXX: 'c++', RM: 'rm -f' };
const MESSAGE = /\$\((info|warning) .*\)/g;
const MAX_DEPTH = 3;

/** A shell script that makes the prerequisites and runs the recipe. Without a `target`, that of the first rule. */
export function recipeOf(makefile: string, target: string | undefined, given: Record<string, unknown>): string | null {
  const text = `${makefile.replaceAll(MESSAGE, '').replaceAll(/\\\n\s*/g, ' ')}\n`;
  const assigned = [...text.matchAll(VARIABLE)].map(([, name, value]) => [name, value]);
  const variables = { ...BUILT_IN, ...Object.fromEntries(assigned), ...given };
  // What is left unexpanded reads to the shell as a command's output, which is never copied.
  const expand = (line: string, depth = 0): string =>
    line.replace(REFERENCE, (reference, name?: string) => {
      if (name === undefined) return '$';
      return typeof variables[name] === 'string' && depth < MAX_DEPTH ? expand(variables[name], depth + 1) : reference;
    });

  const rules = [...text.matchAll(RULE)].map(([, targets = '', needs = '', recipe = '']) => ({
    targets: targets.trim().split(/\s+/),
    needs: needs.trim().split(/\s+/),
    recipe,
  }));
  const wanted = target ?? rules.flatMap(({ targets }) => targets).find((name) => !name.startsWith('.'));
  const rulesFor = (name = ''): typeof rules => rules.filter(({ targets }) => targets.includes(name));
  if (rulesFor(wanted).length === 0) return null;
  return rulesFor(wanted)
    .flatMap(({ needs, recipe }) => [
      ...needs.filter((name) => rulesFor(name).length > 0).map((name) => `make ${name}`),
      // Each line of a recipe starts in the Makefile's folder.
      ...recipe.split('\n').map((line) => expand(line.replace(/^\t[\s@+-]*/, '')).replace(/^cd .*/, '$&\ncd -')),
    ])
    .join('\n');
}
