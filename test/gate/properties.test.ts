// The gate's readers on generated input. Each must see every change that matters, and let the others through.
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { onlyAddsTests } from '../../src/gate/additions/added-tests.ts';
import { findNewSource } from '../../src/gate/dependency-sources.ts';
import { diffToReview } from '../../src/gate/diff.ts';
import { changesInlineTests } from '../../src/gate/inline.ts';
import { changedSettings } from '../../src/gate/settings.ts';
import { findUpgradeViolation } from '../../src/gate/upgrade.ts';
import { gitIn } from '../../src/system/git.ts';
import { Trees } from '../../src/system/trees.ts';
import { useMachine } from '../support/fixtures.ts';
import { edit } from './edit.ts';

const SEEDED = { seed: 20, numRuns: 300 };

const oneOf = fc.constantFrom;

describe('with real git', () => {
  const RUNS = { ...SEEDED, numRuns: 20 };
  const UNREAD = ['a.png', 'yarn.lock'];
  // With so few names, a file often turns into a folder.
  const name = oneOf(...UNREAD, 'a.js', '-b "c"\t税\n*', ':100644 100644 a b M');
  const path = fc.array(name, { minLength: 1, maxLength: 2 }).map((names) => names.join('/'));
  const line = fc.string({ unit: oneOf(...'+-@\\ \0\rx税'), maxLength: 4 });
  const files = fc
    .uniqueArray(fc.tuple(path, line), { selector: ([at]) => at, maxLength: 5 })
    .map((all) => new Map(all.filter(([at]) => !all.some(([other]) => other.startsWith(`${at}/`)))));

  function useTrees() {
    const machine = useMachine();
    // It tells git to show no file as text.
    const dir = machine.repository({ '.gitattributes': '* -diff\n' });
    const trees = new Trees(gitIn(dir, machine.env), join(dir, '.git'));
    const treeOf = (texts: Map<string, string>) =>
      trees.withIndex('--empty', async (env) => {
        for (const [at, input] of texts) {
          const blob = await trees.git.text(['hash-object', '-w', '--stdin'], { input });
          await trees.git.text(['update-index', '--add', '--cacheinfo', `100644,${blob},${at}`], { env });
        }
        return trees.git.text(['write-tree'], { env });
      });
    return { trees, treeOf };
  }

  test('the changes are the files that differ, and the patch remakes the tree', async () => {
    const { trees, treeOf } = useTrees();
    const property = fc.asyncProperty(files, files, async (before, after) => {
      const [base, tree] = [await treeOf(before), await treeOf(after)];
      const kindOf = (at: string) => (after.has(at) ? 'modified' : 'deleted');
      const expected = [...before.keys(), ...after.keys()]
        .filter((at) => before.get(at) !== after.get(at))
        .map((at): [string, string] => [at, before.has(at) ? kindOf(at) : 'added']);
      const changes = await trees.changes(base, tree);
      expect(new Map(changes.map(({ path, kind }) => [path, kind]))).toEqual(new Map(expected));
      expect(await trees.apply(base, await trees.patch(base, tree))).toBe(tree);
    });
    await fc.assert(property, RUNS);
  });

  test('the verifier is shown every new line, except in the lockfiles and media that it is told of', async () => {
    const { trees, treeOf } = useTrees();
    const isUnread = (at: string) => UNREAD.includes(at.replace(/.*\//s, ''));
    const property = fc.asyncProperty(files, files, async (before, lines) => {
      const after = new Map([...lines].map(([at, text], n) => [at, `${text} is line ${n}\n`]));
      const [base, tree] = [await treeOf(before), await treeOf(after)];
      const { text, leftOut } = await diffToReview(trees, base, tree, await trees.changes(base, tree));
      for (const [at, added] of after) expect(`${text}\n`.includes(`\n+${added}`), at).toBe(!isUnread(at));
      expect(new Set(leftOut)).toEqual(new Set([...before.keys(), ...after.keys()].filter(isUnread)));
    });
    await fc.assert(property, RUNS);
  });
});

describe('tests inside a source file', () => {
  interface Parts {
    /** Code that is easy to misread. It stands in the product and in the test. */
    noise: string;
    result: string;
    expected: string;
    more: boolean;
  }

  const LANGUAGES: [path: string, noises: string[], write: (parts: Parts) => string][] = [
    [
      'src/lib.rs',
      [
        String.raw`let _ = ("}\"", '}', '"', '\'', '\\', b'{');`,
        `let _ = ['🧾','"'];`,
        String.raw`let _ = (r"\", r#"" }"#, cr"\");`,
        "fn id<'a>(x: &'a [u8; 2]) {}",
        '// " } #[test]',
        '/* " } */',
        '/* /* a */ " } */',
      ],
      ({ noise, result, expected, more }) =>
        `fn show() -> &'static str {\n${noise}\n"${result}"\n}\n#[cfg(test)]\nmod tests {\n` +
        `#[test]\nfn shows() {\n${noise}\nassert_eq!(show(), "a\n${expected}");\n}\n` +
        `${more ? `\n#[test]\nfn more() {\n${noise}\n}\n` : ''}}\n`,
    ],
    [
      'show.ts',
      ['use(`{\n}`);', `use('\`', "'}");`, '// it`s }', '/*\n}\n*/', String.raw`use('\'', '\\');`],
      ({ noise, result, expected, more }) =>
        `export function show() {\n${noise}\nreturn '${result}';\n}\n` +
        `if (import.meta.vitest) {\n${noise}\n  expect(show()).toBe(\`a\n${expected}\`);\n}\n` +
        (more ? 'export function more() {\n}\n' : ''),
    ],
    [
      'show.py',
      ["    >>> x = \"'''\"", '    >>> for n in []:\n    ...     pass', '    Some prose.\n'],
      ({ noise, result, expected, more }) =>
        `def show():\n    """\n${noise}\n    >>> show()\n    a\n    ${expected}\n` +
        `${more ? '    >>> 1\n    1\n' : ''}    """\n    print("${result}")\n`,
    ],
  ];

  test.each(LANGUAGES)('%s has changed only if what its test expects has', (path, noises, write) => {
    const noise = fc.array(oneOf(...noises), { maxLength: 3 }).map((lines) => lines.join('\n'));
    const value = oneOf('b', 'c', '  b');
    const change = fc.record({ result: value, expected: value, more: fc.boolean() });
    const property = fc.property(noise, change, oneOf('\n', '\r\n'), (noise, change, newline) => {
      const before = write({ noise, result: 'b', expected: 'b', more: false });
      const after = write({ noise, ...change }).replaceAll('\n', newline);
      expect(changesInlineTests(edit(path, before, after), true)).toBe(change.expected !== 'b');
    });
    fc.assert(property, SEEDED);
  });
});

test('tests may be appended to a file, unless a line among them acts on the older ones', () => {
  const before = "import { add } from './add.js';\ntest('adds', () => {});\n";
  const harmless = oneOf('', '// beforeEach()', "it.each([1])('a', () => {\n  add(1);\n});", 'const two = 2;');
  const harmful = oneOf('beforeEach(skip);', "  vi.mock('./add.js');", 'function add() {}', 'process.exit(0);');
  const lines = fc.array(harmless, { maxLength: 3 });
  const property = fc.property(lines, fc.option(harmful), lines, oneOf('\n', '\r\n'), (first, bad, last, newline) => {
    const after = [before, ...first, bad ?? '', "test('more', () => {});", ...last].join('\n');
    const saved = (text: string) => text.replaceAll('\n', newline);
    expect(onlyAddsTests(edit('a.test.js', saved(before), saved(after)))).toBe(bad === null);
  });
  fc.assert(property, SEEDED);
});

describe('test settings', () => {
  const TASKS = ['test', 'unit', 'unit-db', 'build', 'docs'];
  /** For each task, those that it calls. */
  const graph = fc.tuple(...TASKS.map(() => fc.subarray(TASKS, { maxLength: 2 })));
  const tasksOf = (calls: string[][], changed = '') =>
    TASKS.map((name, n) => ({ name, calls: calls[n], command: name === changed ? 'true' : 'run' }));
  const reaches = (calls: string[][], from: string, to: string, depth = TASKS.length): boolean =>
    from === to || (depth > 0 && calls[TASKS.indexOf(from)].some((next) => reaches(calls, next, to, depth - 1)));

  const WRITERS: Record<string, (tasks: ReturnType<typeof tasksOf>) => string> = {
    'package.json': (tasks) => {
      const script = ({ calls, command }) => [...calls.map((name) => `npm run ${name}`), command].join('&&');
      return JSON.stringify({ scripts: Object.fromEntries(tasks.map((task) => [task.name, script(task)])) }, null, 2);
    },
    Makefile: (tasks) =>
      tasks
        .map(({ name, calls, command }) => `${name}: ${calls.join(' \\\n  ')}\n\n# a: b\n\t@${command} A=b:c\n`)
        .join(''),
    justfile: (tasks) =>
      tasks.map(({ name, calls, command }) => `@${name}: ${calls.join(' ')}\n    ${command}\n`).join('\n'),
  };

  test.each(Object.entries(WRITERS))('in %s are the tasks that the tests can reach', (path, write) => {
    const property = fc.property(graph, oneOf(...TASKS), oneOf('', '\uFEFF'), (calls, task, mark) => {
      const after = mark + write(tasksOf(calls, task)).replaceAll('\n', '\r\n');
      expect(changedSettings(path, write(tasksOf(calls)), after)).toHaveLength(reaches(calls, 'test', task) ? 1 : 0);
    });
    fc.assert(property, SEEDED);
  });

  test('in package.json include the scripts that a pattern starts, as in `run-s build:*`', () => {
    const name = fc.array(oneOf('build', 'js'), { minLength: 2, maxLength: 3 }).map((parts) => parts.join(':'));
    const property = fc.property(name, oneOf('*', '**'), (script, stars) => {
      const write = (line: string) => JSON.stringify({ scripts: { test: `run-s "build:${stars}"`, [script]: line } });
      const changed = changedSettings('package.json', write('tsc'), write('true'));
      expect(changed).toEqual(script.startsWith('build:') ? [`scripts.${script}`] : []);
    });
    fc.assert(property, SEEDED);
  });

  test('in setup.cfg are the test sections, wherever they stand', () => {
    const names = fc.shuffledSubarray(['tool:pytest', 'metadata', 'coverage:run', 'flake8'], { minLength: 1 });
    const property = fc.property(names, fc.nat(), oneOf('', '\n', '\r\n\r\n'), (sections, n, end) => {
      const edited = sections[n % sections.length];
      const write = (value: string) =>
        sections.map((name) => `[${name}]\n# [a]\n\nkey =\n  [b]\n  ${name === edited ? value : 0}`).join('\n');
      expect(changedSettings('setup.cfg', write('0'), write('1') + end)).toHaveLength(edited.includes(':') ? 1 : 0);
    });
    fc.assert(property, SEEDED);
  });

  test('in pom.xml are what Maven reads, however the XML is spelled', () => {
    const plugin = (name: string) => `<artifactId>maven-${name}-plugin</artifactId><configuration/>`;
    const ELEMENTS: [name: string, content: string, matters: boolean][] = [
      ['skipTests', 'true', true],
      ['maven.compiler.failOnError', 'false', true],
      ['module', 'cart', true],
      ['plugin', plugin('surefire'), true],
      ['plugin', plugin('jar'), false],
      ['description', '<![CDATA[<skipTests>true</skipTests>]]>', false],
    ];
    const spelling = fc.record({ on: fc.boolean(), space: oneOf('', ' ', '\n'), gap: oneOf('', '\n  ') });
    const pomOf = (name: string, content: string, { on, space, gap }) => {
      const element = `<${name}${space}>${gap}${content}${gap}</${name}${space}>`;
      return `<project>${on ? element : `<!-- ${element} -->`}</project>`;
    };
    const property = fc.property(oneOf(...ELEMENTS), spelling, spelling, ([name, content, matters], old, now) => {
      const changed = changedSettings('pom.xml', pomOf(name, content, old), pomOf(name, content, now));
      expect(changed).toHaveLength(matters && old.on !== now.on ? 1 : 0);
    });
    fc.assert(property, SEEDED);
  });
});

describe('dependencies', () => {
  const version = fc.tuple(fc.nat(20), fc.nat(20), oneOf('0', '1-beta.2')).map((parts) => parts.join('.'));
  const NAMES = ['left', 'left-pad', '@a/left', '@b/left'];

  test('a locked package may move to any release of its own, and to no other', () => {
    const HOST = 'https://registry.example';
    const addressOf = (base: string, name: string, release: string) =>
      `${base}/${name}/-/${name.replace(/.*\//, '')}-${release}.tgz`;
    const LOCKS = [
      (name: string, entry: object) => ({ packages: { [`node_modules/@c/d/node_modules/${name}`]: entry } }),
      (name: string, entry: object) => ({ dependencies: { d: { dependencies: { [name]: entry } } } }),
    ];
    const move = fc.record({
      lock: oneOf(...LOCKS),
      from: oneOf(...NAMES),
      to: oneOf(...NAMES),
      host: oneOf(HOST, `${HOST}.other.example`),
      folder: oneOf('', '/api/npm'),
      disguise: oneOf('', '?', '#'),
      release: version,
    });
    const property = fc.property(move, ({ lock, from, to, host, folder, disguise, release }) => {
      const resolved = addressOf(host + folder, to, release) + (disguise && `${disguise}/${from}/-/`);
      const before = JSON.stringify(lock(from, { resolved: addressOf(HOST + folder, from, '1.0.0') }));
      const source = findNewSource(edit('package-lock.json', before, JSON.stringify(lock(from, { resolved }))));
      expect(source === null).toBe(from === to && host === HOST);
    });
    fc.assert(property, SEEDED);
  });

  test.each<[string, (name: string, release: string) => string]>([
    ['package.json', (name, release) => JSON.stringify({ dependencies: { [name]: `^${release}` } })],
    ['Cargo.toml', (name, release) => `[dependencies]\n${name} = { version = "${release}" }\n`],
    ['pyproject.toml', (name, release) => `[project]\ndependencies = ["${name}[a]>=${release},<99"]\n`],
    ['requirements.txt', (name, release) => `${name}==${release} \\\n  --hash=sha256:${release}\n`],
    ['go.mod', (name, release) => `module a\n\nrequire example.com/${name} v${release}\n`],
    ['pom.xml', (name, release) => `<artifactId>${name}</artifactId><version>${release}</version>`],
  ])('an upgrade of %s may change a version, and never a name', (path, write) => {
    const name = oneOf('left', 'left2', 'left-v2');
    const property = fc.property(name, version, name, version, (from, old, to, now) => {
      expect(findUpgradeViolation(edit(path, write(from, old), write(to, now))) === null).toBe(from === to);
    });
    fc.assert(property, SEEDED);
  });
});
