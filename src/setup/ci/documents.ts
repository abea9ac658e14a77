// Workflow and action files, reduced to the keys that say how tests run.
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import * as z from 'zod';
import { oneLine } from '../../report/text.ts';
import { Folder } from '../../runners/detect/folder.ts';
import { LeashError, messageOf } from '../../system/errors.ts';

const MAX_KB = 256;
/** Of the scripts that one workflow leads to, each time that a job or a cell of a matrix runs them. */
const MAX_SCRIPT_KB = 2048;

const scalar = z.union([z.string(), z.number(), z.boolean(), z.null()]).transform((value) => String(value ?? ''));
/** An expression can stand for a whole map, which then counts as empty. */
const scalars = z.record(z.string(), scalar).catch({});
const defaults = z.object({ run: scalars }).catch({ run: {} });
const inputs = z.record(z.string(), z.object({ default: z.unknown().optional() }).nullable()).catch({});
const names = z.union([z.array(z.string()), z.string().transform((name) => [name])]);

const step = z.object({
  id: scalar.optional(),
  name: scalar.optional(),
  if: scalar.optional(),
  uses: scalar.optional(),
  run: scalar.optional(),
  shell: scalar.optional(),
  'working-directory': scalar.optional(),
  'continue-on-error': scalar.optional(),
  with: scalars,
  env: scalars,
});

const service = z.object({
  image: scalar,
  env: scalars,
  ports: z.array(scalar).catch([]),
  options: scalar.optional(),
  credentials: z.unknown().optional(),
  volumes: z.unknown().optional(),
});

const job = z.object({
  if: scalar.optional(),
  needs: names.catch([]),
  'runs-on': z.unknown().optional(),
  'continue-on-error': scalar.optional(),
  strategy: z.object({ matrix: z.unknown().optional() }).catch({}),
  container: z.unknown().optional(),
  services: z.record(z.string(), service).catch({}),
  env: scalars,
  defaults,
  steps: z.array(step).default([]),
  uses: scalar.optional(),
  with: z.record(z.string(), z.unknown()).catch({}),
});

const trigger = z.object({ inputs, tags: z.unknown().optional(), branches: z.unknown().optional() });
const workflow = z.object({
  on: z
    .union([
      names.transform((events) => Object.fromEntries(events.map((event) => [event, null]))),
      z.record(z.string(), trigger.nullable().catch(null)),
    ])
    .catch({}),
  env: scalars,
  defaults,
  jobs: z.record(z.string(), job),
});

const action = z.object({ inputs, runs: z.object({ steps: z.array(step).optional() }) });

export type WrittenStep = z.output<typeof step>;
export type WrittenJob = z.output<typeof job>;
export type Workflow = z.output<typeof workflow>;
export type DeclaredInputs = z.output<typeof inputs>;
type Action = z.output<typeof action>;

/** The files that one workflow leads to, each read once. One that cannot be read is an error that says why. */
export class Documents {
  private readonly parsed = new Map<string, unknown>();
  private scriptChars = 0;

  constructor(readonly root: string) {}

  workflow(path: string): Workflow {
    return this.read(path, workflow);
  }

  /** Null if the folder holds no action. */
  action(dir: string): Action | null {
    const path = ['action.yml', 'action.yaml'].map((name) => join(dir, name)).find((file) => this.isFile(file));
    return path === undefined ? null : this.read(path, action);
  }

  /** Null for anything but a file inside the repository. */
  text(path: string): string | null {
    if (!this.isFile(path)) return null;
    if (statSync(join(this.root, path)).size > MAX_KB * 1024) throw new LeashError(`${path} is over ${MAX_KB} KB`);
    return new Folder(this.root, '.').text(path).replaceAll('\r\n', '\n');
  }

  /** Keeps a huge workflow from taking minutes. */
  count(script: string): void {
    this.scriptChars += script.length;
    if (this.scriptChars > MAX_SCRIPT_KB * 1024)
      throw new LeashError(`its jobs run over ${MAX_SCRIPT_KB} KB of scripts`);
  }

  private isFile(path: string): boolean {
    const isInside = !/^(\/|\.\.(\/|$))/.test(join(path));
    return isInside && new Folder(this.root, '.').has(path) && statSync(join(this.root, path)).isFile();
  }

  private read<Schema extends z.ZodType>(path: string, schema: Schema): z.output<Schema> {
    if (this.parsed.has(path)) return this.parsed.get(path) as z.output<Schema>;
    const { data, error } = schema.safeParse(this.parse(path));
    if (error)
      throw new LeashError(`${path} is not what GitHub expects at \`${error.issues[0]?.path.join('.') || 'jobs'}\``);
    this.parsed.set(path, data);
    return data;
  }

  private parse(path: string): unknown {
    const text = this.text(path);
    if (text === null) throw new LeashError(`there is no file ${path}`);
    try {
      // Through JSON, which refuses an anchor that holds itself.
      return JSON.parse(JSON.stringify(parse(text, { merge: true, logLevel: 'error' })));
    } catch (error) {
      throw new LeashError(`${path} is not valid YAML: ${oneLine(messageOf(error).replace(/:?\n.*/s, ''))}`);
    }
  }
}
