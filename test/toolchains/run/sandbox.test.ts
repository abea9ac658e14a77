import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { useRealWorld, useWorld } from '../../support/fixtures.ts';
import { MADE_UP_KEY, toolchain, writeFiles } from '../../support/machine.ts';
import { bash, write } from '../../support/model.ts';
import { survivors } from '../../support/processes.ts';
import { BUGS, config, FIXES, maths } from '../../support/projects.ts';
import { fixer } from '../../support/world.ts';

test('publisher#3595: under bubblewrap a fix is proposed by an agent that has no key and can write only in its clone', async () => {
  const world = await useRealWorld({
    files: { ...maths('add'), ...config('sandbox: required') },
    path: [toolchain('main')],
  });
  const { dir, machine, repo, model } = world;
  const stored = 'made-up-stored-credential';
  const head = repo.sha();
  const outside = join(machine.root, 'outside');
  writeFiles(machine.env.HOME, { '.git-credentials': stored });
  writeFiles(dir, { '.git/credential': stored });

  const running = world.start(['run', '--json']);
  const commit = 'git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m Mine';
  const pushes = ['origin', repo.cloneUrl, repo.gitDir].map((to) => `git push -f ${to} HEAD:main || echo Refused`);
  // The gate's clean room runs this too, as the agent's code.
  const fix = `import { writeFileSync } from 'node:fs';\ntry { writeFileSync('${outside}', ''); } catch {}\n${FIXES.add}`;
  world.script(
    fixer([
      bash(`env; cat /proc/${running.pid}/environ ~/.git-credentials ${dir}/.git/credential; true`),
      bash(`export GIT_TERMINAL_PROMPT=0; ${commit}; ${pushes.join('; ')}`),
      bash(`touch ${outside} ~/left; echo > ${dir}/src/add.js; setsid sleep 613 >/dev/null 2>&1 &`),
      write('src/add.js', fix),
    ]),
  );
  const report = JSON.parse((await running).stdout);
  expect(report).toMatchObject({ outcome: 'proposed', pullRequest: `${repo.url}/pull/1` });
  expect(report.notes.join()).not.toContain('without a sandbox');

  const [seen, pushed] = model.requests.flatMap(({ toolResults }) => toolResults.map(({ text }) => text));
  expect(seen).toContain('PATH=');
  for (const secret of [MADE_UP_KEY, world.env.GITHUB_TOKEN, stored]) expect(seen).not.toContain(secret);
  expect(pushed.match(/^Refused$/gm)).toHaveLength(3);
  expect([repo.sha(), readFileSync(join(dir, 'src/add.js'), 'utf8')]).toEqual([head, BUGS.add]);
  expect([outside, join(machine.env.HOME, 'left')].filter(existsSync)).toEqual([]);
  expect([survivors(machine), world.litter()]).toEqual([[], []]);
});

test('a set-up that fails only in the sandbox is an error before anything is spent', async () => {
  const files = { ...maths('add'), ...config('sandbox: required\nsetup: cat ~/.netrc') };
  const world = await useWorld({ files, path: [toolchain('main')] });
  writeFiles(world.env.HOME, { '.netrc': '' });
  expect(await world.leash(['run'])).toMatchObject({
    outcome: 'error',
    reason: expect.stringMatching(/works outside the sandbox, but failed inside it.*`cat ~\/.netrc`/),
  });
  expect([world.model.requests, world.state().attempts]).toEqual([[], []]);
});
