// The manual's examples are real, and its links lead somewhere.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import Ajv from 'ajv';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { parseConfig } from '../src/recipes/index.ts';

const read = (path: string) => readFileSync(path, 'utf8');
const PAGES = [
  'README.md',
  'CONTRIBUTING.md',
  ...readdirSync('docs').flatMap((name) => (name.endsWith('.md') ? `docs/${name}` : [])),
];
const examples = PAGES.flatMap((path) =>
  [...read(path).matchAll(/^```ya?ml\n(.*?)^```/gms)].map(([, text = '']) => ({ path, text })),
);
const isWorkflow = ({ text }: { text: string }) => /\buses: \S*\/|^(jobs|on|permissions):/m.test(text);

test.each(examples.filter((example) => !isWorkflow(example)))('config example %# in $path loads', (example) => {
  expect(() => parseConfig(example)).not.toThrow();
  const ajv = new Ajv({ strict: false, logger: false });
  expect(ajv.validate(JSON.parse(read('leash.schema.json')), parse(example.text)), ajv.errorsText()).toBe(true);
});

test('the workflow examples give the Action only inputs that it has', () => {
  const given: string[] = [];
  const collect = (_: unknown, value) => {
    if (/leash(@|$)/.test(value?.uses ?? '')) given.push(...Object.keys(value.with ?? {}));
    return value;
  };
  for (const { text } of examples.filter(isWorkflow)) parse(text, collect);
  expect(given).toContain('anthropic-api-key');
  expect(Object.keys(parse(read('action.yml')).inputs)).toEqual(expect.arrayContaining(given));
});

test.each(PAGES)('the links in %s lead to a page and heading', (page) => {
  const anchorsOf = (path: string) =>
    [...read(path).matchAll(/^#+ (.*)$/gm)].map(([, title = '']) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const broken = [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].filter(([, path, anchor]) => {
    const target = path ? join(dirname(page), path) : page;
    return !existsSync(target) || (anchor !== undefined && !anchorsOf(target).includes(anchor));
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});
