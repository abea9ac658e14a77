// One commit's suite as a check, in a checkout that is made and set up as a loop's would be. Writes no state.
import { parseConfig } from '../../recipes/index.ts';
import type { Report } from '../../report/report.ts';
import { readState } from '../../state/store.ts';
import { Checkouts } from '../../system/checkouts.ts';
import { redactor, secretsIn } from '../../system/redact.ts';
import { runSuiteAsCheck } from '../../triage/check-suite.ts';
import type { Host, Trusted } from '../host.ts';
import { redacting, withExactIds, withoutSecrets } from '../redaction.ts';
import { superviseFor } from '../supervise.ts';
import { realTools } from '../tools.ts';

/** Of the state it reads only the quarantine. A pause must not let a required check pass untested. */
export async function checkCommit(host: Host, trusted: Trusted, commit: string, tools = realTools): Promise<Report> {
  const { repository } = host;
  const config = parseConfig(trusted.config);
  const secrets = secretsIn(host.env);
  const progress = redacting(host.progress, redactor(secrets));
  const quarantined = withExactIds((await readState(repository)).quarantine, secrets);
  await repository.fetch([commit]);

  const supervisor = await superviseFor(host, config, host.signal);
  try {
    const checkouts = await Checkouts.open(repository, supervisor, config.checkout, trusted.commit);
    const { dir, workspace } = await checkouts.create(commit, 'people');
    const runner = await tools.findTestRunner(dir, config);
    runner.recognise(quarantined.flatMap(({ id }) => id ?? []));
    if (runner.needsSetUp) progress.phase('Setting up');
    await runner.setUp(workspace);
    const report = await runSuiteAsCheck(runner.testsIn(workspace), { quarantined, progress });
    return withoutSecrets({ ...report, notes: [...report.notes, ...checkouts.notes] }, secrets);
  } finally {
    await supervisor.close();
  }
}
