import { expect, test } from 'vitest';
import { FIX_ADD, START } from '../../backtest/history.ts';
import { useWorld } from '../../support/fixtures.ts';
import { toolchain } from '../../support/machine.ts';
import { bash, write } from '../../support/model.ts';
import { config, FIXES } from '../../support/projects.ts';
import { fixer } from '../../support/world.ts';

test("in a live backtest, the sandbox hides the user's clone and the checkout of the fix", async () => {
  const world = await useWorld({ files: { ...START, ...config('sandbox: required') }, path: [toolchain('main')] });
  world.push({ ...FIX_ADD, 'src/add.js': `// SECRET_HINT\n${FIXES.add}` }, 'SECRET_HINT');
  const search = `grep -r 'SECRET_H[I]NT' ${world.dir} ${world.env.TMPDIR}; ls ${world.env.TMPDIR}/*/*/src; echo Searched`;
  world.script(fixer([bash(search), write('src/add.js', FIXES.add)]));

  expect(await world.leash(['backtest', '--live'])).toMatchObject({ backtest: [{ outcome: 'proposed' }] });
  const [seen = ''] = world.model.requests.flatMap(({ toolResults }) => toolResults.map(({ text }) => text));
  expect(seen).toContain('Searched');
  expect(seen).not.toContain('SECRET_HINT');
  expect(seen.match(/add\.js/g)).toHaveLength(1);
});
