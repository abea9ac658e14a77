// Repairs the worst flaky test that can be reproduced, and proves it with paired runs.
import { flakeAmong } from '../deflake/experiment.ts';
import { promptFor } from '../deflake/prompt.ts';
import { isStillFlaky, isStillRepaired, stillFails } from '../deflake/reruns.ts';
import { findFlakes } from '../deflake/targets.ts';
import type { Recipe } from './recipe.ts';

const ONLY_WHEN_ASKED = 'cannot start deflake, which runs only when it is asked for. Use `every`, `cron` or `comment`';

export const deflake: Recipe = {
  name: 'deflake',
  usesModel: true,
  answersFor: ['flake'],
  needs: 'targets',
  refusedTriggers: {
    'pull-request': ONLY_WHEN_ASKED,
    'ci-failure': ONLY_WHEN_ASKED,
    review: ONLY_WHEN_ASKED,
    webhook: ONLY_WHEN_ASKED,
    watch: ONLY_WHEN_ASKED,
  },
  findTargets: findFlakes,
  // This and the proof are loaded on demand, because every tick loads the recipes to read the config.
  chooseTargets: async (...args) => (await import('../deflake/choose.ts')).chooseFlake(...args),
  describe: () => 'repair the worst flaky test that can be reproduced',
  prompt: (_step, targets) => promptFor(flakeAmong(targets)),
  patchRules: {},
  opensTests: true,
  quickCheck: stillFails,
  prove: async (...args) => (await import('../deflake/gate.ts')).judgeRepair(...args),
  stillNeeded: isStillFlaky,
  stillFixes: isStillRepaired,
};
