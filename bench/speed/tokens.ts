// Input tokens as the scripted model counts them: a request's bytes over four. A count does not vary, so it is taken once.
import { bash, done, type Script } from '../../test/support/model.ts';
import { config } from '../../test/support/projects.ts';
import { check, inWorld, type Row } from './measure.ts';

const ITERATIONS = 10;
// From the second iteration on, the prompt also says why the last one was refused.
const FLAT = 1.1;

/** The model reads 10 kB, changes a file and says that it is done, as often as it is asked. The goal is never met. */
function tokensByIteration(context: 'fresh' | 'keep') {
  let requests = 0;
  const script: Script = () =>
    requests++ % 2 === 0 ? bash(`cat notes.txt; echo ${requests} > answer.txt`) : done('Changed the answer.');
  const yaml = `limits: { iterations: ${ITERATIONS}, usd: 20 }
loops:
  guess:
    steps: [{ prompt: Find the answer., until: grep -qx never answer.txt, context: ${context} }]
`;
  const files = { 'notes.txt': 'A line of twenty by\n'.repeat(500), 'answer.txt': '0\n', ...config(yaml) };
  return inWorld({ files, script }, async (world) => {
    const { steps, reason } = await world.leash(['run', 'guess']);
    const counts = world.model.requests.map(({ billed }) => billed?.input_tokens ?? 0);
    const isWhole = steps[0]?.iterations === ITERATIONS && counts.length % ITERATIONS === 0;
    check(isWhole, `${ITERATIONS} iterations`, { reason, counts });
    const each = counts.length / ITERATIONS;
    return Array.from({ length: ITERATIONS }, () => sum(counts.splice(0, each)));
  });
}

const sum = (counts: number[]) => counts.reduce((total, count) => total + count, 0);
const growth = (counts: number[]) => counts[ITERATIONS - 1] / counts[1];

export async function tokens(): Promise<Row[]> {
  const [fresh, kept] = await Promise.all([tokensByIteration('fresh'), tokensByIteration('keep')]);
  const totals = `${sum(fresh).toLocaleString('en')} against ${sum(kept).toLocaleString('en')}`;
  return [
    {
      work: `input tokens over ${ITERATIONS} iterations`,
      against: 'the same with `context: keep`',
      measured: `${(sum(fresh) / sum(kept)).toFixed(2)}x (${totals}); the last iteration takes ${growth(fresh).toFixed(2)}x the second, against ${growth(kept).toFixed(2)}x`,
      target: `flat: the last at most ${FLAT}x the second`,
      met: growth(fresh) <= FLAT,
    },
  ];
}
