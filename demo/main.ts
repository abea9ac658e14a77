// `npm run demo`: the whole main job on examples/shop. `-- --live` uses a real model, with your key.
import { liveAccess } from './live.ts';
import { openShop } from './shop.ts';

const isLive = process.argv.includes('--live');
const env = isLive ? liveAccess() : {};
const heading = (text: string): void => console.log(`\n━━ ${text}\n`);

console.log('The example project has one real bug and one flaky test. Git, the tests and Claude Code are real.');
console.log(
  isLive
    ? 'The model is real too, and may spend up to $1 on your key. GitHub is a local stand-in.'
    : "The model's replies are scripted and GitHub is a local stand-in: nothing is spent, and nothing leaves this machine.",
);

const world = await openShop();
// Ctrl-C reaches Leash too. Outliving it lets the stand-ins be cleared away.
process.on('SIGINT', () => {});
try {
  const before = world.repo.sha('main');
  heading('leash run --usd 1');
  const run = world.start(['run', '--usd', '1'], { env });
  run.stderr.pipe(process.stdout);
  const { stdout, exitCode } = await run;
  console.log(`\n${stdout}`);
  process.exitCode = exitCode;

  for (const { title, body, head } of world.repo.pulls) {
    heading(`The pull request: ${title}`);
    console.log(body);
    heading('Its diff');
    console.log(world.repo.git('diff', 'main', head));
  }
  console.log(`\nThe default branch is ${world.repo.sha('main') === before ? 'untouched' : 'CHANGED'}.`);
} finally {
  await world.close();
}
