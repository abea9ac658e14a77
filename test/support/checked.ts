// A linter and a formatter for the project of projects.ts, as shell scripts.
import type { Files } from './machine.ts';
import { config, FIXES, maths } from './projects.ts';

export const LINT = '{ name: lint, run: sh tools/lint.sh }';
export const FORMAT = '{ name: format, run: sh tools/format.sh --check, fix: sh tools/format.sh }';

export const checks = (...entries: string[]) => config(`checks: [${entries.join(', ')}]\n`);

/** `lint` forbids `var` in src/, and `format` both `strictEqual` and spaces at the end of a line. Both are green. */
export const CHECKED: Files = {
  ...maths(),
  ...checks(LINT, FORMAT),
  'tools/lint.sh': "! grep -rnw var src | sed 's/^\\([^:]*:[0-9]*\\):.*/\\1:1: Unexpected var/' | grep .\n",
  'tools/format.sh': `if [ "$1" ]; then ! grep -rlE ' $|strictEqual' src test; exit; fi
for file in $(grep -rlE ' $|strictEqual' src test); do sed 's/ *$//; s/strictEqual/equal/' "$file" > "$file.new"; mv "$file.new" "$file"; done
`,
};

export const LINTY: Files = { 'src/mul.js': `// Multiplies.\n${FIXES.mul.replace('const', 'var')}` };

/** Tidying the test changes more than its layout, which no model's patch may do. */
export const UNTIDY: Files = {
  'src/add.js': FIXES.add.replace('\n', '  \n'),
  'test/add.test.js': `${CHECKED['test/add.test.js']}`.replace('equal', 'strictEqual'),
};
