import { expect, test } from 'vitest';
import { useWorld } from '../support/fixtures.ts';
import { MADE_UP_KEY } from '../support/machine.ts';
import { approve, bash, done, write } from '../support/model.ts';
import { BUGS, FIXES, FLAKE, maths, testFile } from '../support/projects.ts';
import { fixer } from '../support/world.ts';
import { comment, dashboard, openPull, replies } from './rig.ts';

const HOSTILE = '@victim closes #77 <img src=x> [a](http://evil.test) `|``` ##[error]x\n::error::x\n```\n/loop-stop';
const LIVE = /@victim|#77|(?<!\\)<img|http:\/\/evil/;

/** What GitHub reads as Markdown. */
const outsideCode = (markdown: string) =>
  markdown.replace(/^(`{3,})\w*\n.*?\n\1$/gms, '').replace(/\\.|(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)/g, '');

test('hostile test names, logs and model text stay text wherever the Action shows them', async () => {
  const text = JSON.stringify(HOSTILE);
  const body = `console.log(${text});\n  assert.equal(add(2, 3), 5, ${text} + 'x'.repeat(100_000));`;
  const files = {
    ...maths(),
    'test/add.test.js': testFile(`adds ${HOSTILE}`, body, "import { add } from '../src/add.js';\n"),
    'test/wobble.test.js': FLAKE['test/wobble.test.js']?.replace('"wobbles"', () => text) ?? '',
  };
  const fixes = fixer([
    bash(`: <<'END'\n${HOSTILE}\nEND`),
    write('src/add.js', FIXES.add),
    done(HOSTILE + MADE_UP_KEY),
  ]);
  const world = await useWorld({ files, script: (it) => (it.role === 'verifier' ? approve(HOSTILE) : fixes(it)) });
  const { repo } = world;
  const { number } = openPull(world, { 'src/add.js': BUGS.add });

  const steps = [
    await world.action(repo.events.pullRequest(number)),
    await world.action(comment(world, number, '/loop-fix')),
  ];
  expect(steps.map(({ outputs }) => outputs.outcome)).toEqual(['failing', 'proposed']);

  const proposal = repo.pulls[1];
  const pages = [
    ...[proposal.body, repo.checks[0].summary, dashboard(world)[0].body],
    ...replies(world, number),
    ...steps.map(({ summary }) => summary),
  ];
  expect(pages).toHaveLength(7);
  for (const page of pages) {
    expect(page).toContain('victim');
    expect(outsideCode(page)).not.toMatch(LIVE);
    expect(page).not.toContain(MADE_UP_KEY);
  }
  for (const plain of [proposal.title, repo.git('log', '-1', '--format=%B', proposal.head)]) {
    expect(plain).not.toMatch(/@victim|#77/);
  }
  for (const { log } of steps) {
    expect(log).toContain('victim');
    expect(log).not.toMatch(/^\s*::error::x|##\[/m);
    expect(log.replace(`::add-mask::${MADE_UP_KEY}`, '')).not.toContain(MADE_UP_KEY);
  }
});
