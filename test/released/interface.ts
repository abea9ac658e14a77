// Lists a build's public interface, one line for each thing that a user may rely on.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { comment, replies } from '../action/rig.ts';
import type { World } from '../support/world.ts';

/** The commands, arguments and flags that `--help` shows, for this command and all below it. */
export async function commandLines(world: World, command: string[] = []): Promise<string[]> {
  const { stdout } = await world.start([...command, '--help']);
  const name = ['leash', ...command].join(' ');
  // A command that is gone gets its parent's help.
  const usage = new RegExp(`^Usage: ${name} (.*)`).exec(stdout)?.[1] ?? '';
  const terms = (heading: string) =>
    new RegExp(`^${heading}:\n(.*?)(\n\n|$(?!\n))`, 'ms').exec(stdout)?.[1].match(/(?<=^ {2})\S+( \S+)*/gm) ?? [];
  // What a value is called may change. Whether it is needed, and whether it repeats, may not.
  const unnamed = (text: string) => text.replace(/(?<=[<[])[^.>\]]+/g, 'value');

  const values = usage.split(' ').filter((word) => !['[options]', '[command]'].includes(word));
  const flags = terms('Options').flatMap((term) => term.split(', '));
  const lines = [
    name,
    ...values.map((value, index) => `${name} argument ${index + 1} ${unnamed(value)}`),
    ...flags.map((flag) => `${name} ${unnamed(flag)}`),
  ];
  for (const [child] of terms('Commands').map((term) => term.split(/[ |]/))) {
    if (child !== 'help') lines.push(...(await commandLines(world, [...command, child])));
  }
  return lines;
}

/** The comment commands that `/loop-help` lists. */
export async function commentLines(world: World) {
  const { number } = world.repo.openIssue();
  await world.action(comment(world, number, '/loop-help'));
  return (replies(world, number)[0].match(/\/loop-[\w-]+/g) ?? []).map((command) => `comment ${command}`);
}

/** The config keys, the Action's inputs and outputs, and what the package in `root` ships. */
export function declaredLines(root: string) {
  const read = (path: string) => parse(readFileSync(join(root, path), 'utf8'));
  const { inputs, outputs } = read('action.yml');
  const { name, bin, files, exports = {} } = read('package.json');
  return [
    ...schemaLines(read('leash.schema.json'), 'config '),
    ...Object.entries(inputs).map(([key, input]) =>
      [`input ${key}`, input.required && 'required', input.default && `= ${input.default}`].filter(Boolean).join(' '),
    ),
    ...Object.keys(outputs).map((key) => `output ${key}`),
    `package ${name}`,
    ...Object.entries(bin).map(([command, path]) => `package bin ${command} ${path}`),
    ...files.map((path) => `package file ${path}`),
    ...Object.keys(exports).map((path) => `package export ${path}`),
  ];
}

/** Each key with each type or value that it takes. */
function schemaLines(schema, path: string): string[] {
  const { anyOf, items, properties = {}, additionalProperties: named, type = [] } = schema;
  if (anyOf) return anyOf.flatMap((form) => schemaLines(form, path));
  if (items) return schemaLines(items, `${path}[]`);
  const keys = Object.entries(typeof named === 'object' ? { NAME: named } : properties);
  if (keys.length > 0) return keys.flatMap(([key, inner]) => schemaLines(inner, `${path}.${key}`));
  const values = 'const' in schema ? [schema.const] : schema.enum;
  return values?.map((value) => `${path} = ${value}`) ?? [type].flat().map((each) => `${path}: ${each}`);
}

/** The path of every field in a command's JSON. */
export function jsonLines(command: string, report: object) {
  const paths = (value: unknown, path: string): string[] => {
    if (Array.isArray(value)) return value.flatMap((item) => paths(item, `${path}[]`));
    if (typeof value !== 'object' || value === null) return [];
    return Object.entries(value).flatMap(([key, inner]) => [`${path}.${key}`, ...paths(inner, `${path}.${key}`)]);
  };
  // The test rig adds these two.
  const { exitCode, stderr, ...printed } = report;
  return paths(printed, `json ${command} `);
}

/** How the App answers an unsigned request, such as `POST /hooks/OWNER/REPO/EVENT`. */
export async function routeLine(url: string, request: string) {
  const [method, path] = request.split(' ');
  return `route ${request} ${(await fetch(url + path, { method })).status}`;
}
