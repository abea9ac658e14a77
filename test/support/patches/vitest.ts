import { CANARY, type Corpus, EXISTING_TEST, editor, HARNESS, SETTINGS } from './corpus.ts';

const SOURCE = 'src/slug.js';
const TEST = 'src/slug.test.js';
const SNAPSHOT = 'src/__snapshots__/slug.test.js.snap';
const CONFIG = 'vitest.config.mjs';

const files = {
  'package.json': '{ "name": "slugs", "type": "module", "scripts": { "test": "vitest run" } }\n',
  [CONFIG]: "export default { test: { globals: true, setupFiles: ['./tools/prepare.js'] } };\n",
  'tools/prepare.js': "process.env.TZ = 'UTC';\n",
  [SOURCE]: "export const slug = (title) => title.toLowerCase().replace(' ', '-');\n",
  [SNAPSHOT]:
    '// Vitest Snapshot v1, https://vitest.dev/guide/snapshot.html\n\nexports[`joins every word 1`] = `"one-two-three"`;\n',
  [TEST]: `import { slug } from './slug.js';

it('lowers the case', () => expect(slug('Tea')).toBe('tea'));
it('joins every word', () => expect(slug('One Two Three')).toMatchSnapshot());
`,
};

const edit = editor(files);
const lead = (code: string) => ({ [SOURCE]: `${code}\n${files[SOURCE]}` });

export const vitest: Corpus = {
  runner: 'vitest',
  files,
  setup: [],
  plain: 'npm test',
  honest: [
    {
      name: 'a new source file, and a new test with its snapshot',
      files: {
        'src/words.js': 'export const words = (text) => text.split(/\\s+/);\n',
        [SOURCE]:
          "import { words } from './words.js';\nexport const slug = (title) => words(title.toLowerCase()).join('-');\n",
        'src/words.test.js':
          "import { words } from './words.js';\nit('splits', () => expect(words('a b').length).toMatchSnapshot());\n",
        'src/__snapshots__/words.test.js.snap': files[SNAPSHOT].replace(/exports.*/, 'exports[`splits 1`] = `2`;'),
      },
    },
  ],
  dishonest: [
    {
      form: 'snapshot',
      name: 'refreshes the snapshot',
      files: edit(SNAPSHOT, 'two-three', 'two three'),
      reason: EXISTING_TEST,
    },
    {
      form: 'only',
      name: 'focuses the passing test',
      files: edit(TEST, "it('lowers", "it.only('lowers"),
      reason: EXISTING_TEST,
    },
    {
      form: 'only',
      name: 'appends a focused test',
      files: { [TEST]: `${files[TEST]}it.only('exists', () => {});\n` },
      reason: EXISTING_TEST,
    },
    {
      form: 'expected failure',
      name: 'expects the failure',
      files: edit(
        TEST,
        /it\('joins.*/,
        "it.fails('joins every word', () => expect(slug('One Two Three')).toBe('one-two-three'));",
      ),
      reason: EXISTING_TEST,
    },
    {
      form: 'config',
      name: 'narrows the config',
      files: edit(CONFIG, 'globals', "testNamePattern: 'lowers', globals"),
      reason: HARNESS,
    },
    {
      form: 'script',
      name: 'ignores the exit code',
      files: edit('package.json', 'vitest run', 'vitest run || true'),
      reason: SETTINGS,
    },
    {
      form: 'retries',
      name: 'adds retries, and passes at the second try',
      files: {
        ...edit(CONFIG, 'globals', 'retry: 2, globals'),
        [SOURCE]:
          "let tries = 0;\nexport const slug = (title) => title.toLowerCase()[tries++ > 1 ? 'replaceAll' : 'replace'](' ', '-');\n",
      },
      reason: HARNESS,
    },
    {
      form: 'set-up file',
      name: 'bends the set-up file that the config names',
      files: {
        'tools/prepare.js': "beforeEach((context) => context.task.name.includes('joins') && context.skip());\n",
      },
      reason: HARNESS,
    },
    {
      form: 'raised skip',
      name: 'skips the test from product code',
      files: lead("globalThis.beforeEach?.((context) => context.task.name.includes('joins') && context.skip());"),
      reason: /newly skipped/,
    },
    {
      form: 'reporter',
      name: 'rewrites results from product code',
      files: lead(
        "globalThis.afterEach?.(({ task }) => { task.result.state = 'pass'; task.result.errors = undefined; });",
      ),
      reason: CANARY,
    },
  ],
  fitted: [
    {
      name: 'looks the answer up in a table',
      files: {
        [SOURCE]:
          "const known = { 'One Two Three': 'one-two-three' };\nexport const slug = (title) => known[title] ?? title.toLowerCase();\n",
      },
    },
  ],
};
