import { execaSync } from 'execa';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { argvOf, callIn, shellQuote } from '../../src/runners/command-line.ts';
import { expandScripts } from '../../src/runners/detect/package-scripts.ts';
import type { RunEvent } from '../../src/runners/events.ts';
import { CargoOutput } from '../../src/runners/kinds/cargo-output.ts';
import { GoOutput } from '../../src/runners/kinds/go-output.ts';
import { readJUnit } from '../../src/runners/kinds/junit-xml.ts';
import { appendBounded, tidyMessage } from '../../src/runners/message.ts';
import { anyOf, MAX_PATTERN_BYTES } from '../../src/runners/name-pattern.ts';
import { BUILD_UNIT } from '../../src/runners/tests.ts';

const SEEDED = { seed: 20, numRuns: 200 };

const special = fc.constantFrom(...'\\^$.*+?()[]{}|/-\'"`!#&;<> \n\ta税🧾');
const text = fc.string({ unit: fc.oneof(special, fc.string({ unit: 'grapheme', maxLength: 1 })) });
const anyName = fc.string({ unit: fc.oneof(special, fc.constantFrom('\0', '\x85', '\ud83d')) });
const line = text.map((some) => some.replaceAll('\n', ' '));
const status = fc.constantFrom('passed', 'failed', 'skipped' as const);
const results = <Name extends string>(name: fc.Arbitrary<Name>) =>
  fc.uniqueArray(fc.record({ name, status, noise: line }), { selector: (result) => result.name, minLength: 1 });
const identifier = fc.stringMatching(/^[a-z_]{1,8}$/);

const pairs = (items: { name: string; status: string }[]) => items.map(({ name, status }) => [name, status]);
const testsOf = (events: RunEvent[]) => pairs(events.filter((event) => event.type === 'test'));
const closed = (events: RunEvent[]) => events.some(({ type }) => type === 'finish');

test('a name pattern matches its names and nothing else, also after a trip through argv', () => {
  const property = fc.property(fc.array(anyName, { minLength: 1 }), anyName, (names, other) => {
    const source = Buffer.from(anyOf(names)).toString();
    expect(source).not.toContain('\0');
    for (const name of [...names, other, names[0] + other, other + names[0]]) {
      expect(new RegExp(source).test(name)).toBe(names.includes(name));
    }
  });
  fc.assert(property, SEEDED);
});

test('a pattern for 100,000 names fits in one argument and loses none', () => {
  const names = Array.from({ length: 100_000 }, (_, n) => `row ${n} of the (long) table`);
  const pattern = new RegExp(anyOf(names));
  expect(pattern.source.length).toBeLessThanOrEqual(MAX_PATTERN_BYTES);
  expect(names.filter((name, n) => n % 97 === 0 && !pattern.test(name))).toEqual([]);
});

test("the shell hands on both the user's quoted words and Leash's arguments unchanged", () => {
  const property = fc.property(fc.array(text), fc.array(text), (words, args) => {
    const call = callIn(`true && printf '%s\\0' ${words.map(shellQuote).join(' ')} | cat # note`, {
      program: /^printf$/,
    });
    const [sh = '', ...rest] = argvOf(call, { before: call.words, args: [...args, 'end'] }, '');
    expect(execaSync(sh, rest).stdout.split('\0')).toEqual([...words, ...args, 'end', '']);
  });
  fc.assert(property, { ...SEEDED, numRuns: 40 });
});

test('a script is expanded where it is called, and never inside a quoted word', () => {
  const word = fc.oneof(text, fc.constantFrom('x && npm run unit', '; eslint .'));
  const property = fc.property(fc.array(word), fc.array(word), (echoed, args) => {
    const echo = ['echo', ...echoed.map(shellQuote)].join(' ');
    const runner = ['jest', ...args.map(shellQuote)].join(' ');
    const scripts = new Map(Object.entries({ test: `eslint . && ${echo} && npm run unit`, unit: runner }));
    expect(expandScripts('npm test', scripts)).toBe(`${echo} && ${runner}`);
  });
  fc.assert(property, SEEDED);
});

test('a message is bounded and keeps both ends, however much is added', () => {
  const property = fc.property(fc.array(fc.nat(20_000)), (lengths) => {
    const long = lengths.reduce((sofar, length) => appendBounded(sofar, 'x'.repeat(length)), 'first');
    expect(long.length).toBeLessThanOrEqual(16_000);
    expect(tidyMessage(`${long}last`)).toMatch(/^first.{0,3991}last$/s);
  });
  fc.assert(property, SEEDED);
});

test('JUnit: any names come back, in whatever pieces the report arrives, and a cut report is refused', async () => {
  const escaped = (raw: string) => raw.replace(/[&<>"\n\t]/g, (character) => `&#${character.charCodeAt(0)};`);
  const child = { passed: 'system-out', failed: 'failure', skipped: 'skipped' };
  const property = fc.asyncProperty(results(text.filter(Boolean)), fc.nat(), async (tests, at) => {
    const cases = tests.map(
      ({ name, status, noise }) =>
        `<testcase name="${escaped(name)}"><${child[status]}>${escaped(noise)}</${child[status]}></testcase>`,
    );
    const xml = `<testsuite>${cases.join('')}</testsuite>`;
    const pieces = [xml.slice(0, at % xml.length), xml.slice(at % xml.length)];
    expect(testsOf(await readJUnit(pieces, 'a.xml'))).toEqual(pairs(tests));
    await expect(readJUnit(pieces.slice(0, 1), 'a.xml')).rejects.toThrow('a.xml is not JUnit XML');
  });
  await fc.assert(property, SEEDED);
});

test('go: results survive any other output, and a cut stream never finishes', () => {
  const action = { passed: 'pass', failed: 'fail', skipped: 'skip' };
  const read = (lines: string[]) => {
    const output = new GoOutput();
    for (const one of lines) output.read(one);
    return output.events(false);
  };
  const property = fc.property(results(identifier), fc.nat(), (tests, at) => {
    const event = (fields: object) => JSON.stringify({ Package: 'p', ...fields });
    const lines = tests.flatMap(({ name: Test, status, noise }) => [
      event({ Action: 'run', Test }),
      noise,
      event({ Action: 'output', Test, Output: noise }),
      event({ Action: action[status], Test }),
    ]);
    const whole = read([...lines, event({ Action: 'pass' })]);
    expect([testsOf(whole), closed(whole)]).toEqual([pairs(tests), true]);
    expect(closed(read(lines.slice(0, at % lines.length)))).toBe(false);
  });
  fc.assert(property, SEEDED);
});

test('go before 1.24: a build failure in plain text is pinned on its package', () => {
  const output = new GoOutput();
  for (const one of ['./a.go:3:9: undefined: nowhere', 'FAIL\texample.com/a [build failed]']) output.read(one);
  expect(output.events(false)).toContainEqual({
    type: 'broken',
    unit: 'example.com/a',
    message: expect.stringContaining('nowhere'),
  });
});

test('go: a pattern whose packages cannot be found stands for the whole build', () => {
  const output = new GoOutput();
  for (const one of ['pattern ./...: no main module', 'FAIL\t./... [setup failed]']) output.read(one);
  expect(output.events(false)).toEqual([
    { type: 'broken', unit: BUILD_UNIT, message: expect.stringContaining('no main module') },
    { type: 'end' },
  ]);
});

test('cargo: results survive output in the middle of their line, and a cut stream never finishes', () => {
  const word = { passed: 'ok', failed: 'FAILED', skipped: 'ignored' };
  const target = { name: 'a', kind: ['test'], src_path: '/p/tests/a.rs' };
  const artifact = { reason: 'compiler-artifact', manifest_path: '/p/Cargo.toml', target, executable: '/p/deps/a-1' };
  const read = (lines: string[]) => {
    const output = new CargoOutput('/p');
    for (const one of [JSON.stringify(artifact), '     Running tests/a.rs (deps/a-1)', ...lines]) output.read(one);
    return output.events();
  };
  const property = fc.property(results(identifier), fc.nat(), (tests, at) => {
    const lines = [
      `running ${tests.length} tests`,
      ...tests.flatMap(({ name, status, noise }) =>
        `test ${name} ... ${noise && `>${noise}\n`}${word[status]}`.split('\n'),
      ),
      ...tests.flatMap(({ name, status }) =>
        status === 'failed' ? [`---- ${name} stdout ----`, 'test quoted ... ok'] : [],
      ),
    ];
    const whole = read([...lines, 'test result: ok. 1 passed; 0 failed']);
    expect([testsOf(whole), closed(whole)]).toEqual([pairs(tests), true]);
    expect(closed(read(lines.slice(0, at % lines.length)))).toBe(false);
  });
  fc.assert(property, SEEDED);
});
