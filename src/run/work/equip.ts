// Sets up the workshop of one run, and takes it down.
import type { Agent } from '../../agent/agent.ts';
import { assertSkillExists, readGuidance } from '../../agent/guidance.ts';
import type { Config, Loop } from '../../config/config.ts';
import { Site } from '../../loop/site.ts';
import { fixerOutputSchema, type Workshop } from '../../loop/workshop.ts';
import { Checkouts } from '../../system/checkouts.ts';
import { once } from '../../system/once.ts';
import { redactor, secretsIn } from '../../system/redact.ts';
import type { Supervisor } from '../../system/supervisor.ts';
import { paceSchema } from '../../triggers/interval.ts';
import type { Host } from '../host.ts';
import { redacting } from '../secrecy.ts';
import { superviseFor } from '../supervise.ts';
import { openProposalOf, type Ticket } from '../ticket.ts';
import type { Tools } from '../tools.ts';
import type { Reins } from './reins.ts';

export interface Job {
  host: Host;
  ticket: Ticket;
  config: Config;
  loop: Loop;
  reins: Reins;
  tools: Tools;
  /** Gets lines that are already redacted. */
  transcript(line: string): void;
}

const NOT_ISOLATED =
  'The agent ran without a sandbox, so a hostile one could get round the spend cap and the verdict. Install bubblewrap and set `sandbox: required`.';

export class Equipment {
  private supervisor?: Supervisor;
  private agent?: Agent;
  private readonly caveats: string[] = [];

  constructor(private readonly job: Job) {}

  /** The workshop, and the site of the commit under test. */
  async open(): Promise<{ shop: Workshop; base: Site }> {
    const { host, ticket, config, loop, reins, tools } = this.job;
    const proposal = openProposalOf(ticket);
    const proposed = proposal ? [proposal.base, ...proposal.commits.map(({ sha }) => sha)] : [];
    await host.repository.fetch([ticket.commit, ticket.trusted.commit, ...proposed]);

    const supervisor = await superviseFor(host, config, reins.signal);
    this.supervisor = supervisor;
    const checkouts = await Checkouts.open(host.repository.gitDir, supervisor, host.env);
    const guidance = once(() => readGuidance(checkouts.trees, ticket.trusted.commit));
    for (const { skill } of loop.steps) if (skill) assertSkillExists(await guidance(), skill);

    const checkout = await checkouts.create(ticket.commit, 'people');
    const secrets = secretsIn(host.env);
    const redact = redactor(secrets);
    const progress = redacting(host.progress, redact);
    const capUsd = ticket.lease?.reservedUsd ?? 0;
    const shop: Workshop = {
      supervisor,
      checkouts,
      secrets,
      progress,
      capUsd,
      runId: ticket.runId,
      runner: await tools.findTestRunner(checkout.dir, config),
      protect: config.protect,
      quarantine: ticket.quarantine,
      deadline: reins.deadline,
      fixerOutput: isSelfPaced(this.job) ? fixerOutputSchema.extend(paceSchema.shape) : fixerOutputSchema,
      verifier: async () => (await guidance()).verifier,
      agent: once(async () => {
        await reins.check();
        this.agent = await tools.startAgent({
          supervisor,
          progress,
          capUsd,
          env: host.env,
          prices: config.prices,
          connectors: Object.fromEntries(
            Object.entries(config.connectors).filter(([name]) => loop.connectors.includes(name)),
          ),
          guidance: await guidance(),
          transcript: (line) => this.job.transcript(redact(line)),
        });
        if (!(await supervisor.isSandboxed())) this.caveats.push(NOT_ISOLATED);
        return this.agent;
      }),
    };
    return { shop, base: await Site.in(shop, ticket.commit, checkout) };
  }

  /** Ends every process, and only then reads the meter. */
  async close(): Promise<{ spentUsd: number; notes: string[] }> {
    await this.agent?.close();
    await this.supervisor?.close();
    return { spentUsd: this.agent?.spentUsd() ?? 0, notes: [...(this.agent?.notes ?? []), ...this.caveats] };
  }
}

export function isSelfPaced({ ticket, loop }: Pick<Job, 'ticket' | 'loop'>): boolean {
  return ticket.request.selfPaced === true || loop.on.every === 'auto';
}
