// Most scheduled runs find nothing due. V8's coverage output lists the files of the built bundle that they load.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { useRealWorld } from '../support/fixtures.ts';
import { config } from '../support/projects.ts';
import { useProxy } from '../support/proxy.ts';

/** Text from each library that survives minifying. */
const LIBRARIES = {
  'markdown-it': 'Wrong `markdown-it` preset',
  undici: 'UND_ERR_CONNECT_TIMEOUT',
  saxes: 'unclosed tag',
};

test('an idle tick loads none of the libraries that a comment needs, and no XML parser', async () => {
  const { machine, repo, action } = await useRealWorld({
    files: config('loops: { triage: { on: { comment: check } } }'),
  });
  const proxy = await useProxy();
  async function librariesLoadedBy(event: Parameters<typeof action>[0], logged: string) {
    const dir = machine.folder(`coverage-${event.name}`);
    expect((await action(event, {}, { NODE_V8_COVERAGE: dir, HTTP_PROXY: proxy.url })).log).toContain(logged);
    const scripts = readdirSync(dir).flatMap((name) => JSON.parse(readFileSync(join(dir, name), 'utf8')).result);
    const sources = scripts.flatMap(({ url }) => (url.startsWith('file:') ? readFileSync(new URL(url), 'utf8') : []));
    return Object.keys(LIBRARIES).filter((name) => sources.some((source) => source.includes(LIBRARIES[name])));
  }

  expect(await librariesLoadedBy(repo.events.schedule('7 * * * *'), 'No loop is due.')).toEqual([]);
  const comment = repo.comment(repo.openIssue({ title: 'Help' }).number, '> Quoted:\n/loop-help');
  expect(await librariesLoadedBy(repo.events.issueComment(comment), 'no command')).toEqual(['markdown-it', 'undici']);
  expect(await librariesLoadedBy(repo.events.workflowDispatch(), 'test suite')).toContain('saxes');
});
