// A reading of CI in words.
import { type CiJob, type CiReading, type CiSettings, type LeftOut, MAPS } from './reading.ts';

export interface CiSummary {
  /** Null if no job could be used. */
  job: CiJob | null;
  taken: string[];
  leftOut: LeftOut[];
}

/** `amongChecks` is what the search for checks gives its own account of. */
export function summarise({ found, leftOut: all }: CiReading, amongChecks: ReadonlySet<string>): CiSummary {
  const leftOut = all.filter(({ what }) => !amongChecks.has(what));
  return { job: found?.job ?? null, taken: found ? describeSettings(found.settings) : [], leftOut };
}

export function describeJob({ workflow, id, cell }: CiJob): string {
  return `the job \`${id}\` of ${workflow}${cell && ` (${cell})`}`;
}

/** One line for each setting. */
function describeSettings(settings: CiSettings): string[] {
  return [
    ...MAPS.flatMap((key) =>
      Object.entries(settings[key]).map(
        ([name, value]) => `${key}.${name}: ${typeof value === 'object' ? value.image : value}`,
      ),
    ),
    ...(['runner-setup', 'setup'] as const).flatMap((key) => settings[key].map((line) => `${key}: ${line}`)),
    ...settings.tests.map(({ runner, dir, command }) => `tests: ${command ?? runner}${dir ? ` (in ${dir})` : ''}`),
  ];
}
