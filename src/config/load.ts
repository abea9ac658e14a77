// Turns the text of a config file into a Config, or into errors that give file, line, key and the nearest spelling.
import { type Document, isMap, isNode, isScalar, LineCounter, parseDocument } from 'yaml';
import { LeashError, messageOf } from '../system/errors.ts';
import { type Config, type RecipeSummary, resolveConfig } from './config.ts';
import { readText } from './files.ts';
import { describeIssue, toMistakes } from './issues.ts';
import { findMistakes, type Mistake } from './mistakes.ts';
import { configFile } from './schema.ts';

export interface ConfigSource {
  path: string;
  text: string;
}

const CONFIG_PATHS = ['.github/leash.yml', '.github/leash.yaml'] as const;
const MAX_CONFIG_BYTES = 256 * 1024;
// As in a workflow's `on`, naming one of these with no value switches it on.
const ON_WHEN_EMPTY = ['pull-request', 'ci-failure', 'review', 'webhook'];

/** Finds the config with `read`, which gives null for a missing file. No file counts as an empty one. */
export async function findConfig(read: (path: string) => Promise<string | null>): Promise<ConfigSource> {
  const candidates = await Promise.all(CONFIG_PATHS.map(async (path) => ({ path, text: await read(path) })));
  const [found, other] = candidates.flatMap(({ path, text }) => (text === null ? [] : [{ path, text }]));
  if (other) throw new LeashError(`Both ${CONFIG_PATHS.join(' and ')} exist. Keep one.`);
  return found ?? { path: CONFIG_PATHS[0], text: '' };
}

/** The config of the checkout at `root`. */
export function findConfigIn(root: string): Promise<ConfigSource> {
  return findConfig((path) => readText(root, path));
}

/** The rest of Leash calls `parseConfig`, which passes the recipes in. */
export function parseConfigWith(recipes: readonly RecipeSummary[], { path, text }: ConfigSource): Config {
  if (Buffer.byteLength(text) > MAX_CONFIG_BYTES) {
    throw new LeashError(`${path} is over the limit of ${MAX_CONFIG_BYTES / 1024} KiB.`);
  }
  if (/[\0\uFFFD]/.test(text)) throw new LeashError(`${path} is not UTF-8 text. Save it as UTF-8.`);

  const lines = new LineCounter();
  const rows = text.split(/\r\n?|\n/);
  const document = parseDocument(rows.join('\n'), { lineCounter: lines, prettyErrors: false, merge: true });
  const at = (offset: number): string => `${path}:${lines.linePos(offset).line}`;
  const [syntax] = document.errors;
  if (syntax) {
    const cause = explainSyntax(syntax.message, rows[lines.linePos(syntax.pos[0]).line - 1]);
    throw new LeashError(`${at(syntax.pos[0])}: not valid YAML: ${cause}`);
  }

  const parsed = configFile.safeParse(dropEmpty(toData(document, path), []) ?? {}, { error: describeIssue });
  const config = parsed.success ? resolveConfig(parsed.data, recipes) : null;
  const mistakes = config ? findMistakes(config) : (parsed.error?.issues.flatMap(toMistakes) ?? []);
  if (config && mistakes.length === 0) return config;
  const describe = ({ key, message }: Mistake): string =>
    `${at(offsetOf(document, key))}: ${key.join('.') || 'the file'} ${message}${/[.?]$/.test(message) ? '' : '.'}`;
  throw new LeashError(mistakes.map(describe).join('\n'));
}

function explainSyntax(message: string, line = ''): string {
  // An unquoted cron line or glob reads as an alias.
  if (/alias/i.test(message)) return `${message}. Put quotes around a value that starts with *.`;
  if (line.includes('\u00a0')) {
    return 'the line has a no-break space, as text copied from a web page can. Type it again.';
  }
  return line.startsWith('```') ? 'the line is a Markdown fence. Remove it.' : `${message}.`;
}

function toData(document: Document, path: string): unknown {
  try {
    return document.toJS();
  } catch (error) {
    throw new LeashError(`${path}: not valid YAML: ${explainSyntax(messageOf(error))}`);
  }
}

/** A key whose value is all commented out counts as absent. */
function dropEmpty(value: unknown, key: readonly string[]): unknown {
  if (Array.isArray(value)) return value.map((item) => dropEmpty(item, key));
  if (value === null && key.length === 2 && key[0] === 'loops') return {};
  if (value === null) return key.at(-2) === 'on' && ON_WHEN_EMPTY.includes(key.at(-1) ?? '') ? true : undefined;
  if (typeof value !== 'object') return value;
  return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, dropEmpty(item, [...key, name])]));
}

/** Where a key is written, or else the nearest key above it. */
function offsetOf(document: Document, key: readonly string[]): number {
  if (key.length === 0) return 0;
  const parent = document.getIn(key.slice(0, -1), true);
  const node = isMap(parent)
    ? parent.items.find((pair) => isScalar(pair.key) && String(pair.key.value) === key.at(-1))?.key
    : document.getIn(key, true);
  return isNode(node) && node.range ? node.range[0] : offsetOf(document, key.slice(0, -1));
}
