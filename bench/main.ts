// `npm run bench` measures speed and cost. `npm run bench -- NAME...` runs others, and `-- all` runs every one.
import { availableParallelism, cpus } from 'node:os';

const BENCHMARKS: Record<string, () => Promise<{ run(): Promise<string> }>> = {
  speed: () => import('./speed.ts'),
  triage: () => import('./triage.ts'),
  deflake: () => import('./deflake.ts'),
  fix: () => import('./fix.ts'),
  backtest: () => import('./backtest.ts'),
  gate: () => import('./gate.ts'),
  spend: () => import('./spend.ts'),
  crash: () => import('./crash.ts'),
  app: () => import('./app.ts'),
};

const asked = process.argv.slice(2);
const names = asked.includes('all') ? Object.keys(BENCHMARKS) : asked.length > 0 ? asked : ['speed'];

console.log(`Node ${process.version}, ${availableParallelism()} cores of ${cpus()[0]?.model}`);
for (const name of names) {
  console.log(`\n## ${name}\n`);
  try {
    const load = BENCHMARKS[name];
    if (!load) throw new Error(`There is no such benchmark. There are: ${Object.keys(BENCHMARKS).join(', ')}.`);
    console.log(await (await load()).run());
  } catch (error) {
    console.log(error instanceof Error ? error.message : error);
    process.exitCode = 1;
  }
}
