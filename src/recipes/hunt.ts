// Triages the suite, then reruns it in varied conditions and quarantines the unstable tests. It needs no model.
import type { Recipe } from './recipe.ts';
import { triage } from './triage.ts';

export const hunt: Recipe = {
  ...triage,
  name: 'hunt',
  describe: () => 'hunt for unstable tests, and quarantine them',
  refusedTriggers: {
    'pull-request': 'cannot start hunt, because only the default branch adds to the quarantine. Use `every` or `cron`',
  },
  // Loaded on demand, because every tick loads the recipes to read the config.
  findUnstable: async (...args) => (await import('../hunt/in-workspace.ts')).huntIn(...args),
};
