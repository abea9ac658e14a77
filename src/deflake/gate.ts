// What a repair must pass, besides the patch rules and the usual clean room.
import { MINUTE } from '../config/duration.ts';
import type { PatchResult } from '../gate/patch-result.ts';
import { type CleanRoom, Refused } from '../gate/room.ts';
import { commandOf } from '../hunt/reproduction.ts';
import { proveInCleanRoom } from '../loop/clean-room.ts';
import type { RunContext } from '../loop/context.ts';
import type { StepInput } from '../loop/step-kind.ts';
import { describeCounts, type Repair } from '../report/repair.ts';
import { plural } from '../report/text.ts';
import type { TestCase } from '../runners/tests.ts';
import { Interrupted } from '../system/errors.ts';
import { ProofCheckouts } from './checkouts.ts';
import { describeProof, describeSetting, type Flake, flakeAmong } from './experiment.ts';
import { tryOtherConditions } from './other-conditions.ts';
import { proveRepair, type Sides } from './proof.ts';
import { quickFailure } from './reruns.ts';
import { keepsOrder } from './same-order.ts';
import { checkStrengthIn } from './strength/in-checkout.ts';

/** How many proofs each run has begun, in all its steps. */
const proofsBegun = new WeakMap<RunContext, number>();

export function judgeRepair(context: RunContext, input: StepInput, tree: string): Promise<PatchResult> {
  const flake = flakeAmong(input.targets);
  const test: TestCase = { ...flake.reproduction.test, message: flake.reproduction.failingOutput };
  return proveInCleanRoom(context, input, tree, ({ tests, ...patch }) => ({
    ...patch,
    tests: tests && { ...tests, targets: [test], isExcused: (other) => other.id !== test.id && tests.isExcused(other) },
    async proveTargets(room) {
      await new RepairCheck(context, input, flake, room).run();
      room.fixed = [test];
    },
  }));
}

class RepairCheck {
  private readonly checkouts: ProofCheckouts;
  private readonly name: string;

  constructor(
    private readonly context: RunContext,
    private readonly input: StepInput,
    private readonly flake: Flake,
    private readonly room: CleanRoom,
  ) {
    this.checkouts = new ProofCheckouts(room);
    this.name = JSON.stringify(flake.name);
  }

  async run(): Promise<void> {
    const { room, checkouts } = this;
    // These cost less than the proof, and use up none of the run's chance.
    await this.refuseIfSoonFailing();
    const strength = await this.requireStrength();
    await room.leave();
    try {
      const counts = await this.requireProof();
      const sides = await checkouts.current();
      await this.requireSameOrder(sides);
      const repair = { ...counts, shown: [...strength, ...(await this.requireGeneral(sides))] };
      room.findings.repair = repair;
      room.record([describeCounts(repair), ...repair.shown].join('\n'));
    } finally {
      await checkouts.close();
    }
  }

  /** The experiments on strength take dozens of runs, which are wasted on a patch that cures nothing. */
  private async refuseIfSoonFailing(): Promise<void> {
    const { room, name } = this;
    const { reproduction } = this.flake;
    const { tests } = await room.at(room.patch.tree);
    const rerun = await quickFailure(tests, reproduction);
    if (rerun?.result !== 'fail') return room.leaveIfDirty();
    const how = `${describeSetting(reproduction)}: ${commandOf(tests, reproduction)}`;
    throw this.refusal(`With the patch, ${name} still fails when it is run ${how}`, rerun.message);
  }

  private async requireStrength(): Promise<string[]> {
    this.context.progress.note(`Clean room: whether ${this.name} is as strong as it was`);
    const { shown, doubts } = await checkStrengthIn(this.room, this.flake.reproduction);
    for (const doubt of doubts) this.room.caveat(doubt);
    return shown;
  }

  private async requireProof(): Promise<Omit<Repair, 'shown'>> {
    const { context, checkouts, name } = this;
    const { timings } = this.input.at;
    const { reproduction } = this.flake;
    const earlierProofs = proofsBegun.get(context) ?? 0;
    proofsBegun.set(context, earlierProofs + 1);
    context.progress.note(`Clean room: ${name}, by turns without and with the patch`);
    const result = await proveRepair({
      setting: reproduction,
      earlierProofs,
      openSides: () => checkouts.open(),
      deadline: context.deadline,
      now: Date.now,
      random: Math.random,
    });
    const { suspect: unpatched, control: patched, setting, neededMs } = result;
    if (result.verdict === 'differ') return { how: describeProof(reproduction), unpatched, patched };
    if (result.verdict === 'control did not pass') {
      const command = commandOf((await checkouts.current()).patched, setting);
      const what = result.rerun.result === 'fail' ? `still fails, in run ${patched.runs}` : 'does not run';
      throw this.refusal(
        `With the patch, ${name} ${what}, ${describeSetting(setting)}: ${command}`,
        result.rerun.message,
      );
    }
    timings.targetsMs = Math.max(timings.targetsMs ?? 0, neededMs);
    throw new Interrupted(
      'time',
      `The proof could not end in the time left, so nothing is proposed. So far, ${name} had failed ${unpatched.failed} of ${plural(unpatched.runs, 'run')} without the patch, and none with it.`,
    );
  }

  private async requireSameOrder(sides: Sides): Promise<void> {
    if (await keepsOrder(sides, this.flake.reproduction)) return;
    throw new Refused(
      `With the patch, other tests run around ${this.name}, or they run in another order. That may hide the failure without repairing it. Add, skip and move no test in its file or its polluter's.`,
    );
  }

  private async requireGeneral({ patched }: Sides): Promise<string[]> {
    const { room, name } = this;
    const others = await tryOtherConditions(patched, this.flake.reproduction, Date.now() + room.allowance(MINUTE));
    if (!others) return [];
    const { kind, passed, failure } = others;
    const tried = plural(passed, kind === 'zones' ? 'other time zone' : 'shuffled order');
    if (!failure) return [`With the patch, the test passed in ${tried} too.`];
    const finding = `With the patch, ${name} still fails when it is run ${describeSetting(failure.setting)}`;
    if (kind === 'zones') throw this.refusal(`${finding}. The repair must hold in any time zone.`, failure.message);
    const command = commandOf(patched, failure.setting);
    // The fixer gets one chance to remove every cause. After that, the removal of one is worth having.
    if (proofsBegun.get(this.context) === 1 && !this.input.isLastIteration) {
      const advice = 'One cause is gone, but there is another. Make the test independent of whatever runs before it.';
      throw this.refusal(`${finding}: ${command}\n${advice}`, failure.message);
    }
    room.caveat(`${finding}, so it has a second cause: ${command}`);
    return [];
  }

  private refusal(reason: string, message: string): Refused {
    const { id, name } = this.flake;
    this.room.findings.failing.push({ id, name, message });
    return new Refused(reason);
  }
}
