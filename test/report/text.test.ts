// Other people's text stays text, as a real Markdown parser and the Actions runner would read it.
import fc from 'fast-check';
import MarkdownIt from 'markdown-it';
import { expect, test } from 'vitest';
import { commitMessage, describeProposal } from '../../src/report/pull-request.ts';
import { createReport } from '../../src/report/report.ts';
import { summarise } from '../../src/report/summary.ts';
import { painter, renderReport } from '../../src/report/terminal.ts';

const PIECES = [
  ...['@team', 'Fixes #12', 'closes GH-3', 'https://example.com/a', 'www.example.com', '&#64;team', '[skip ci]'],
  ...['<img src=x>', '</details>', '<!--', '![a](b)', '[a](b)', '# ', '- ', '> ', '1. ', '**', '~~', '$$', '_', '---'],
  ...['`', '``', '```', '|', '\\', '\n', '\r', '\n\n', '    ', ' ', 'a', '\u001b[31m', '\u202e', '\0', '\u2028'],
  ...['::error::x', '##[error]x', '##', '[', ':', '@', '#', '1'],
];
const hostile = fc.array(fc.constantFrom(...PIECES), { minLength: 1, maxLength: 6 }).map((pieces) => pieces.join(''));
const holds = (check: (text: string) => void) => fc.assert(fc.property(hostile, check), { seed: 1, numRuns: 400 });
const LIVE = /@\w|#\d|GH-\d|:\/\/|www\./i;

function viewOf(text: string) {
  const failure = {
    id: 'a',
    name: text,
    file: `f${text}`,
    line: 1,
    class: 'real',
    reruns: ['fail'],
    confirmations: 0,
    message: `m${text}`,
    evidence: text,
    polluter: text,
    reproduce: `r${text}`,
    culprit: null,
    introduced: null,
    quarantined: false,
  };
  const tries = [{ summary: text, refusal: text, spentUsd: 0, inputTokens: 0 }];
  const report = createReport('proposed', `Why${text.replace(/[\r\n]/g, '')}\n${text}`, {
    failures: [failure, { ...failure, id: 'b', class: 'flaky' }],
    steps: [{ id: 'fix', outcome: 'proposed', iterations: 1, stop: null, reason: text, needs: [], tries }],
    remaining: [text],
    notes: [`Note ${text}`],
    branch: `leash/${text}`,
  });
  const change = {
    step: 'fix',
    needs: [],
    targets: [{ kind: 'test', id: 'a', name: text }],
    evidence: [failure],
    summary: text,
    verdict: text,
    until: `u${text}`,
    before: null,
    after: null,
    editedTests: [text],
    leftOut: [{ path: text, kind: 'scratch' }],
    caveats: [text],
    signs: [text],
    iterations: 1,
    spentUsd: 0,
  };
  return {
    loop: 'fix',
    targetBranch: text,
    dropped: [{ sha: '0'.repeat(40), summary: text, reason: text }],
    base: '0'.repeat(40),
    changes: [change],
    report,
  };
}

/** The page's structure without its words, and the words that GitHub would search for mentions and references. */
function read(page: string) {
  const tokens = new MarkdownIt({ html: true }).parse(page, {}).flatMap((token) => token.children ?? token);
  return {
    structure: tokens
      .filter(({ type }) => type !== 'text' && type !== 'code_inline')
      .map(({ type, content }) => (type.startsWith('html') ? content : type)),
    words: tokens.map(({ type, content }) => (type === 'text' ? content : ' ')).join(''),
  };
}

test.each([
  ['a pull request', (text: string) => describeProposal(viewOf(text)).body],
  ['a summary', (text: string) => summarise(viewOf(text).report, `s${text}`)],
])('no text changes the structure of %s, or mentions or closes anything', (_, render) => {
  const plain = read(render('plain')).structure;
  holds((text) => {
    const { structure, words } = read(render(text));
    expect(structure).toEqual(plain);
    expect(words).not.toMatch(LIVE);
  });
});

test('titles and commit messages mention and close nothing, and do not switch CI off', () => {
  holds((text) => {
    const view = viewOf(text);
    expect(describeProposal(view).title).not.toMatch(LIVE);
    expect(commitMessage(view.changes[0])).not.toMatch(LIVE);
    expect(commitMessage(view.changes[0])).not.toContain('[skip ci]');
  });
});

test('a log holds no workflow command and no escape sequence', () => {
  holds((text) => {
    const lines = renderReport(viewOf(text).report, painter(false)).split(/[\r\n]/);
    expect(lines.filter((line) => line.trim().startsWith('::') || line.includes('##['))).toEqual([]);
    expect(lines.join('')).not.toMatch(/[\p{Cc}\u202e]/u);
  });
});

test("the largest proposal fits in GitHub's 65,536 characters, with its cost still there", () => {
  const view = viewOf('long '.repeat(2000));
  const [change] = view.changes;
  const large = { ...change, evidence: Array(10).fill(change.evidence[0]), signs: Array(50).fill(change.signs[0]) };
  const report = {
    ...view.report,
    failures: Array(400).fill(view.report.failures[1]),
    remaining: Array(400).fill(view.targetBranch),
  };
  const { body } = describeProposal({ ...view, changes: Array(40).fill(large), report });
  expect(body.length).toBeLessThan(65_536);
  expect(body).toMatch(/Its commits cost nothing.*CI starts by itself\.$/s);
});

test("a pipeline's picture outlasts a run that took none of its steps", () => {
  const view = viewOf('plain');
  const changes = [view.changes[0], { ...view.changes[0], step: 'tests', needs: ['fix'] }];
  const { body } = describeProposal({ ...view, changes, report: createReport('proposed', 'Up to date.') });
  expect(body).toContain('  s0["fix: proposed"]\n  s1["tests: proposed"]\n  s0 -->|gate passed| s1\n');
});
