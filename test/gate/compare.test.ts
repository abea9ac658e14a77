import { expect, test } from 'vitest';
import { findWorsenings } from '../../src/gate/compare.ts';
import type { TestCase } from '../../src/runners/tests.ts';

const STATUS = { '+': 'passed', '-': 'failed', '~': 'skipped' } as const;

/** `+a -b ~c` is a run in which a passed, b failed and c was skipped. */
function run(summary: string) {
  const cases = summary.split(' ').map((word): TestCase => {
    const name = word.slice(1);
    const status = STATUS[word[0] as keyof typeof STATUS];
    return {
      id: name,
      suite: 's',
      name,
      file: 'f',
      line: null,
      kind: 'test',
      status,
      retried: false,
      message: '',
      selector: ['f', name],
    };
  });
  return { cases, problems: [], output: '' };
}

test.each([
  ['+a -b ~c', '+a -b ~c', []],
  ['+a +a', '+a', ['missing a']],
  ['+a -a', '-a +a', []],
  ['+a -a', '-a -a', ['fails a']],
  ['+a -a', '+a ~a', ['skipped a']],
  ['+a -b', '+a +c', ['missing b']],
  ['+a ~b', '+a -b', ['fails b']],
  ['+t[kq] +port-4312 -id-9f3a', '+t[zx] +port-80 -id-b07c', []],
  ['+t[kq] +t[ab]', '+t[zx]', ['missing t[ab]']],
  ['+t[kq]', '-t[zx]', ['fails t[zx]']],
  ['+a +excused', '+a -excused', []],
  ['+a -excused', '+a ~excused', ['skipped excused']],
])('from %s to %s', (before, after, expected) => {
  const exemptions = { isExcused: ({ id }) => id === 'excused', isEdited: () => false, wasHidden: () => false };
  expect(findWorsenings(run(before), run(after), exemptions).map(({ kind, test }) => `${kind} ${test.name}`)).toEqual(
    expected,
  );
});
