// The changes that a backtest without a model makes to its copy of the user's config.
import { parseDocument } from 'yaml';
import type { Loop } from '../config/config.ts';
import type { ConfigSource } from '../config/load.ts';

export function withoutSandbox(source: ConfigSource): ConfigSource {
  return edited(source, (data) => ({ ...data, sandbox: 'off' }));
}

/** The maintainers' change can stand in for a fix, but not for the work of another step. Null if there is none. */
export function withOnlyFixStep(source: ConfigSource, { name, steps }: Loop): ConfigSource | null {
  const index = steps.findIndex(({ uses }) => uses === 'fix-tests');
  if (index < 0 || steps.length === 1) return null;
  return edited(source, ({ loops = {}, ...data }) => {
    const step = { ...loops[name]?.steps[index], needs: [] };
    return { ...data, loops: { ...loops, [name]: { ...loops[name], steps: [step] } } };
  });
}

interface Data {
  loops?: Record<string, { steps: object[] }>;
}

/** The config has been checked already, and JSON is YAML too. */
function edited({ path, text }: ConfigSource, edit: (data: Data) => object): ConfigSource {
  const data = parseDocument(text.replace(/\r\n?/g, '\n'), { merge: true }).toJS() ?? {};
  return { path, text: JSON.stringify(edit(data)) };
}
