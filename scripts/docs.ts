// `npm run docs`: writes leash.schema.json and the tables of docs/configuration.md from the code. CI checks them.
import { readFileSync, writeFileSync } from 'node:fs';
import { parse } from 'yaml';
import * as z from 'zod';
import { resolveLoop } from '../src/config/config.ts';
import { formatDuration } from '../src/config/duration.ts';
import { configFile } from '../src/config/schema.ts';
import { defaultConfig } from '../src/recipes/index.ts';
import { table } from '../src/report/markdown.ts';

type Schema = z.core.JSONSchema.JSONSchema;

const PAGE = 'docs/configuration.md';
const config = defaultConfig();
const schema = z.toJSONSchema(configFile, {
  io: 'input',
  target: 'draft-7',
  reused: 'inline',
  override({ jsonSchema: { properties } }) {
    if (typeof properties?.uses === 'object') properties.uses.enum = config.recipes.map(({ name }) => name);
  },
});

const loop = resolveLoop('triage', {}, config);
const DEFAULTS: Record<string, unknown> = {
  model: config.model,
  sandbox: config.sandbox,
  'release-after': config.releaseAfter,
  'burn-in': formatDuration(config.burnInMs),
  dashboard: config.dashboard,
  'limits.usd': config.limits.usd,
  'limits.iterations': config.limits.iterations,
  'limits.turns': config.limits.turns,
  'limits.tool-calls': config.limits.toolCalls,
  'limits.time': formatDuration(config.limits.timeMs),
  'limits.usd-per-day': config.caps.usdPerDay,
  'limits.usd-per-month': config.caps.usdPerMonth,
  'loops.NAME.context': loop.steps[0]?.context,
  'loops.NAME.deliver': loop.deliver,
  'loops.NAME.label': loop.label,
};

/** The forms that a value may take, a list standing for its items. */
function formsOf(node: Schema): Schema[] {
  if (node.anyOf) return node.anyOf.flatMap(formsOf);
  return node.items ? formsOf(node.items as Schema) : [node];
}

function keysUnder(node: Schema): [string, Schema][] {
  const [form] = formsOf(node);
  if (typeof form?.additionalProperties !== 'object')
    return Object.entries(form?.properties ?? {}) as [string, Schema][];
  return keysUnder(form.additionalProperties).map(([key, inner]) => [`NAME.${key}`, inner]);
}

function rowsOf(node: Schema, prefix = ''): string[][] {
  return keysUnder(node).flatMap(([name, inner]) => {
    const key = prefix + name;
    const choices = formsOf(inner).flatMap((form) => form.enum ?? []);
    const meaning = [
      inner.description,
      choices.length > 0 && `One of ${choices.map((choice) => `\`${choice}\``).join(', ')}.`,
    ];
    const row = [`\`${key}\``, key in DEFAULTS ? `\`${DEFAULTS[key]}\`` : '', meaning.filter(Boolean).join(' ')];
    // A loop's and a step's limits have the keys of the top-level ones.
    return key.endsWith('.limits') ? [row] : [row, ...rowsOf(inner, `${key}.`)];
  });
}

const action = parse(readFileSync('action.yml', 'utf8'));
const entries = (part: object): [string, { description: string; default?: string }][] => Object.entries(part);
const all = Number.POSITIVE_INFINITY;
const TABLES = {
  keys: table(['Key', 'Default', 'Meaning'], rowsOf(schema), all),
  inputs: table(
    ['Input', 'Default', 'Meaning'],
    entries(action.inputs).map(([name, input]) => [
      `\`${name}\``,
      input.default ? `\`${input.default}\`` : '',
      input.description,
    ]),
  ),
  outputs: table(
    ['Output', 'Meaning'],
    entries(action.outputs).map(([name, output]) => [`\`${name}\``, output.description]),
  ),
};

let page = readFileSync(PAGE, 'utf8');
for (const [name, text] of Object.entries(TABLES)) {
  const place = new RegExp(`(<!-- generated: ${name} -->).*?(<!-- end -->)`, 's');
  if (!place.test(page)) throw new Error(`${PAGE} has no place for the table of ${name}.`);
  page = page.replace(place, (_, start, end) => `${start}\n${text}\n${end}`);
}
writeFileSync(PAGE, page);
writeFileSync('leash.schema.json', `${JSON.stringify({ title: 'Leash config', ...schema }, null, 2)}\n`);
