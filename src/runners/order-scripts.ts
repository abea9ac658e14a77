// Hands a runner the scripts that put its tests in order, in Leash's own runs and in a command for a person alike.
import { dirname } from 'node:path';
import type { TestOrder } from '../report/condition.ts';
import { shellQuote } from './command-line.ts';
import type { UnitSelection } from './events.ts';

/** Selected names run in the order in which they stand. `order` is for whatever the selections leave open. */
export interface OrderPlan {
  order?: TestOrder;
  selections: UnitSelection[];
}

/** Code by file name. */
export type Scripts = Record<string, string>;

/** Shell text for the folder that holds the scripts. */
export const SCRIPTS_FOLDER = '"$LEASH_ORDER"';

/** Gives a script of the `ordering` folder its plan. */
export function withPlan(script: string, plan: OrderPlan): string {
  return `const PLAN=${JSON.stringify(plan)};${script.trim()}`;
}

/** One line that writes the scripts to a temporary folder, runs `line` and removes the folder. */
export function withScripts(line: string, scripts: Scripts): string {
  const folders = new Set(Object.keys(scripts).map(dirname));
  folders.delete('.');
  const steps = [
    'export LEASH_ORDER="$(mktemp -d)"',
    `trap 'rm -r ${SCRIPTS_FOLDER}' EXIT`,
    ...[...folders].map((folder) => `mkdir ${SCRIPTS_FOLDER}/${folder}`),
    ...Object.entries(scripts).map(([name, code]) => {
      // A report shows a run of spaces as one, which would undo Python's indentation.
      const oneLine = code
        .replaceAll('\\', '\\\\')
        .replace(/\n( *)/g, (_, indent) => `\\n${'\\t'.repeat(indent.length / 4)}`);
      return `printf %b ${shellQuote(oneLine)} >${SCRIPTS_FOLDER}/${name}`;
    }),
  ];
  return `(${[...steps, line].join('; ')})`;
}
