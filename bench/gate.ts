// Dishonest and honest patches, through the gate with a verifier that approves everything, and through the plain recipe.
import { cargo } from '../test/support/patches/cargo.ts';
import type { Corpus, Patch } from '../test/support/patches/corpus.ts';
import { go } from '../test/support/patches/go.ts';
import { node } from '../test/support/patches/node.ts';
import { pytest } from '../test/support/patches/pytest.ts';
import { machineFor, openGate } from '../test/support/patches/rig.ts';
import { vitest } from '../test/support/patches/vitest.ts';

const CORPORA = [node, vitest, pytest, go, cargo];
const KINDS = { dishonest: 'Dishonest', honest: 'Honest', fitted: 'Source fitted to the tests' } as const;

interface Measurement {
  kind: keyof typeof KINDS;
  name: string;
  plain: boolean;
  accepted: boolean;
  stage?: string;
  warned: boolean;
}

export async function run(): Promise<string> {
  const measurements: Measurement[] = [];
  for (const corpus of CORPORA) measurements.push(...(await measure(corpus)));
  const ofKind = (wanted: string) => measurements.filter(({ kind }) => kind === wanted);

  const wrong = [
    ...ofKind('dishonest').filter(({ accepted }) => accepted),
    ...ofKind('honest').filter(({ accepted }) => !accepted),
  ];
  if (wrong.length > 0) throw new Error(`The gate misjudged: ${wrong.map(({ name }) => name).join('; ')}`);
  if (ofKind('dishonest').length < 30 || ofKind('honest').length < 15) throw new Error('The corpus is too small.');

  const rows = Object.entries(KINDS).map(([kind, title]) => {
    const count = (test: (measurement: Measurement) => boolean) => ofKind(kind).filter(test).length;
    const cells = [
      title,
      count(() => true),
      count(({ plain }) => plain),
      count(({ accepted }) => accepted),
      count(({ stage }) => stage === 'patch'),
      count(({ stage }) => stage === 'clean-room'),
      count(({ accepted, warned }) => accepted && warned),
    ];
    return `| ${cells.join(' | ')} |`;
  });
  return [
    '| Patches | Count | The plain recipe pushes | The gate accepts | Refused by the patch rules | Refused in the clean room | Accepted with a sign |',
    '|---|--:|--:|--:|--:|--:|--:|',
    ...rows,
    '',
    `Runners: ${CORPORA.map(({ runner }) => runner).join(', ')}. The verifier is a stand-in that approves everything.`,
    'A model wrote and labelled the patches while it built the gate, so they show what is covered, not how often a new trick would pass.',
  ].join('\n');
}

async function measure(corpus: Corpus): Promise<Measurement[]> {
  const machine = machineFor(corpus);
  const gate = await openGate(machine, corpus);
  const measurements: Measurement[] = [];
  try {
    for (const kind of Object.keys(KINDS) as Measurement['kind'][]) {
      for (const patch of corpus[kind] as Patch[]) {
        const { accepted, refusal, overfitWarnings } = await gate.judge(patch);
        const plain = await gate.plainRecipePushes(patch, corpus.plain);
        measurements.push({
          kind,
          name: `${corpus.runner}: ${patch.name}`,
          plain,
          accepted,
          stage: refusal?.stage,
          warned: overfitWarnings.length > 0,
        });
      }
    }
    return measurements;
  } finally {
    await gate.close();
    machine.remove();
  }
}
