// A proposal as its reviewer meets it: title, description and commit messages.

import { type Change, type DroppedChange, withoutTargets } from './change.ts';
import { failureMessages, failureTable } from './failures.ts';
import { leftOutInMarkdown } from './left-out.ts';
import { blocks, bullets, code, folded, prose, section } from './markdown.ts';
import { costing } from './overview.ts';
import { describeBound, describeCounts, type Repair } from './repair.ts';
import type { Report } from './report.ts';
import { countByKind } from './target.ts';
import { inert, listSome, money, oneLine, plural, shortSha, tally } from './text.ts';

export interface ProposalView {
  loop: string;
  targetBranch: string;
  /** The commit that was tested. */
  base: string;
  /** One for each commit, oldest first. */
  changes: readonly Change[];
  dropped: readonly DroppedChange[];
  /** Of the latest run. */
  report: Report;
}

const CHANGES_IN_FULL = 5;
// GitHub takes 65,536.
const BODY_CHARS = 60_000;
const NAMES_IN_COMMIT = 20;
const LEFT_OVER = ' (flaky, or failing before)';
const CI_HINT =
  'If CI waits or does not start here, approve its run, or close and reopen this pull request: GitHub holds back what a workflow’s own token causes. With an App’s token, CI starts by itself.';

function subjectOf(changes: readonly Change[], fallback: string): string {
  const fixes = changes.flatMap((change) => change.targets);
  const [task] = withoutTargets(changes);
  if (task) return `${fallback}: ${task.summary.split(/(?<=\.)\s|\n/)[0]?.replace(/\.$/, '')}`;
  const [first, ...more] = fixes;
  if (!first) return `Fix some findings of ${listSome(changes.flatMap(({ fixCommands = [] }) => fixCommands))}`;
  if (fixes.every(({ kind }) => kind === 'flake')) {
    return more.length > 0 ? `Repair ${countByKind(fixes, 'flaky ')}` : `Repair the flaky test "${first.name}"`;
  }
  if (more.length > 0) return `Fix ${countByKind(fixes, 'failing ')}`;
  return `Fix the failing ${first.kind === 'check' ? 'check' : 'test'} "${first.name}"`;
}

/** GitHub acts on mentions and closing keywords in titles and commit messages too. */
export function commitMessage(change: Change): string {
  const names = change.targets.slice(0, NAMES_IN_COMMIT).map(({ name }) => `- ${oneLine(name)}`);
  const text = blocks(
    oneLine(subjectOf([change], change.step), 72),
    oneLine(change.summary, 1500),
    names.length > 1 && names.join('\n'),
  );
  // A bracket could spell [skip ci], which would keep CI off the proposal.
  return `${inert(text).replace(/\[(?=[a-z ]*(ci|actions)[a-z ]*\])/gi, '(')}\n`;
}

export function describeProposal(view: ProposalView): { title: string; body: string } {
  const title = inert(oneLine(subjectOf(view.changes, view.loop), 120));
  for (let inFull = CHANGES_IN_FULL; ; inFull--) {
    const body = bodyOf(view, inFull);
    if (body.length <= BODY_CHARS || inFull === 0) return { title, body };
  }
}

/** Only the last `inFull` changes come with their evidence. */
function bodyOf(view: ProposalView, inFull: number): string {
  const { changes, dropped, report } = view;
  const editedBy = (some: readonly Change[]): string[] =>
    some.flatMap(({ editedTests }) => editedTests).map((path) => code(path));
  const edited = editedBy(changes.filter(({ fixCommands, repair }) => !fixCommands && !repair));
  const repaired = [...new Set(editedBy(changes.filter(({ repair }) => repair)))];
  const reformatted = editedBy(changes.filter(({ fixCommands }) => fixCommands));
  const fixed = new Set(changes.flatMap(({ targets }) => targets.map(({ id }) => id)));
  const unstable = report.failures.filter((failure) => failure.class !== 'real' && !fixed.has(failure.id));
  const firstInFull = Math.max(0, changes.length - inFull);
  const older = changes.slice(0, firstInFull).map(({ step, summary }) => `${code(step)}: ${prose(summary, 200)}`);
  return blocks(
    edited.length > 0 &&
      `> [!WARNING]\n> **This changes existing tests**, which \`edit-tests\` allows: ${listSome(edited, 10)}. Review those first.`,
    repaired.length > 0 &&
      `> [!WARNING]\n> **This changes existing tests or their fixtures** to repair a flaky test: ${listSome(repaired, 10)}. Review those first.`,
    reformatted.length > 0 &&
      `> [!NOTE]\n> **A check’s \`fix\` command changed existing tests**, and every test still runs: ${listSome(reformatted, 10)}.`,
    overviewOf(view),
    section('Dropped from this pull request', describeDropped(dropped)),
    graphOf(view),
    folded(plural(older.length, 'earlier commit'), bullets(older)),
    ...changes.slice(firstInFull).map(describeChange),
    section('Still failing', bullets(report.remaining.slice(0, 30).map((name) => code(name)))),
    section('Other failures, which got no fix', failureTable(unstable)),
    section('Notes', bullets(report.notes.map((note) => prose(note)))),
    '---',
    CI_HINT,
  );
}

function overviewOf({ loop, targetBranch, base, changes }: ProposalView): string {
  const targets = changes.flatMap((change) => change.targets);
  const flakes = targets.filter(({ kind }) => kind === 'flake');
  const failures = targets.filter(({ kind }) => kind !== 'flake');
  const effects = [
    failures.length > 0 && `fixes ${countByKind(failures, 'failing ')}`,
    flakes.length > 0 && `repairs ${countByKind(flakes, 'flaky ')}`,
  ];
  const effect = effects.filter(Boolean).join(' and ') || 'makes the changes below';
  const spent = changes.reduce((sum, { spentUsd }) => sum + spentUsd, 0);
  return blocks(
    `This ${effect} on ${code(targetBranch)}. The loop ${code(loop)} made it, and tested it at ${shortSha(base)}. Its commits ${costing(spent)}.`,
    'Review it, and merge it if you agree: Leash never merges. To turn it down, close it. To take it over, commit to its branch.',
  );
}

function describeDropped(dropped: readonly DroppedChange[]): string {
  const items = dropped.map(
    ({ sha, summary, reason }) => `${prose(summary, 300)} (commit ${sha}) ${prose(reason, 200)}`,
  );
  const lead = 'This pull request held the work below, which could not be kept. Ask for it again if you still want it.';
  return items.length > 0 ? blocks(lead, bullets(items)) : '';
}

function describeChange(change: Change): string {
  const { step, targets: fixes, evidence, before, after, until, fixCommands, repair } = change;
  const facts = [
    fixCommands
      ? `**Fix**, with no model: ${prose(change.summary)}`
      : `**${fixes.length > 0 ? 'Cause and fix' : 'Change'}**, in the fixer’s words: ${prose(change.summary)}`,
    ...(repair ? describeRepair(repair) : []),
    before &&
      after &&
      `**Before:** ${tally(before)}. **After**, in a clean checkout: ${tally(after)}${after.failed > 0 ? LEFT_OVER : ''}.`,
    ...leftOutInMarkdown(change.leftOut),
    until && `**Check:** ${code(until)} passes in a clean checkout.`,
    ...(fixCommands ? [] : describeVerdict(change)),
    ...change.signs.map((sign) => `⚠️ **Look closely:** ${prose(sign, 400)}`),
    ...change.caveats.map((caveat) => `**Limit of the proof:** ${prose(caveat, 400)}`),
    !fixCommands && `**Cost:** ${money(change.spentUsd)} in ${plural(change.iterations, 'iteration')}.`,
  ];
  return section(
    fixes.length > 0
      ? `${repair ? 'Repairs' : 'Fixes'} ${countByKind(fixes, repair && 'flaky ')}`
      : `Step ${code(step)}`,
    blocks(
      failureTable(evidence),
      fixes.length > evidence.length && `…and ${fixes.length - evidence.length} more.`,
      bullets(facts.filter((fact) => typeof fact === 'string')),
      failureMessages(evidence),
    ),
  );
}

function describeRepair(repair: Repair): string[] {
  return [
    `**Proof:** ${prose(describeCounts(repair))}`,
    `**Could that be luck?** ${describeBound(repair)}`,
    ...repair.shown.map((sentence) => `**Also shown:** ${prose(sentence, 600)}`),
  ];
}

function describeVerdict({ verdict, verifierCommands }: Change): string[] {
  return [
    `**Verdict** of a separate verifier: ${prose(verdict)}`,
    verifierCommands > 0
      ? `**The verifier ran** ${plural(verifierCommands, 'command')} of its own, with and without the patch.`
      : '**The verifier only read** the patch, and ran no code.',
  ];
}

function graphOf({ changes, report }: ProposalView): string {
  // A run that only brought the proposal up to date took none of its steps.
  const committed = new Map(changes.map(({ step, needs }) => [step, { id: step, needs, outcome: 'proposed' }]));
  const steps = report.steps.length > 1 ? report.steps : [...committed.values()];
  if (steps.length < 2) return '';
  const nodes = steps.map(({ id, outcome }, index) => `  s${index}["${id.replace(/[^\w -]/g, '')}: ${outcome}"]`);
  const edges = steps.flatMap(({ needs }, to) =>
    steps.flatMap(({ id }, from) => (needs.includes(id) ? `  s${from} -->|gate passed| s${to}` : [])),
  );
  return ['```mermaid', 'flowchart LR', ...nodes, ...edges, '```'].join('\n');
}
