// Speed and cost, through the built command line and Action. GitHub and the model's replies are stand-ins.
// LEASH_BENCH=green,idleTick measures only those parts.
import type { Row } from './speed/measure.ts';
import { gigabyte, largeReport, oldState } from './speed/scale.ts';
import { green, greenWithChecks, massFailure, someFailures } from './speed/suites.ts';
import { idleTick } from './speed/tick.ts';
import { tokens } from './speed/tokens.ts';

const PARTS = { green, greenWithChecks, someFailures, massFailure, idleTick, tokens, largeReport, oldState, gigabyte };

export async function run(): Promise<string> {
  const wanted = process.env.LEASH_BENCH?.split(',');
  const rows: Row[] = [];
  for (const [name, measure] of Object.entries(PARTS)) {
    if (wanted && !wanted.includes(name)) continue;
    console.error(`Measuring ${name}`);
    rows.push(...(await measure()));
  }
  if (rows.length === 0) throw new Error(`LEASH_BENCH names none of ${Object.keys(PARTS).join(', ')}.`);
  const table = [
    '| Work | Against | Measured | Target | Result |',
    '|---|---|---|---|---|',
    ...rows.map(
      ({ work, against, measured, target, met }) =>
        `| ${work} | ${against} | ${measured} | ${target ?? ''} | ${target ? (met ? 'met' : '**missed**') : ''} |`,
    ),
  ].join('\n');
  const missed = rows.filter(({ met }) => met === false).length;
  if (missed > 0)
    throw new Error(`${table}\n\nMissed ${missed} of ${rows.filter(({ target }) => target).length} targets.`);
  return table;
}
