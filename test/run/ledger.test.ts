// Money across runs: reservations, caps and parking.
import { expect, test, vi } from 'vitest';
import { DAY } from '../../src/config/duration.ts';
import { createReport } from '../../src/report/report.ts';
import { requestSchema } from '../../src/requests/request.ts';
import { publish } from '../../src/run/publish/publish.ts';
import { bareResult, type Ticket } from '../../src/run/ticket.ts';
import { work } from '../../src/run/work/work.ts';
import { updateState } from '../../src/state/store.ts';
import { useWorld } from '../support/fixtures.ts';
import { blocked, done } from '../support/model.ts';
import { config, maths, testFile } from '../support/projects.ts';
import { fixer, type World } from '../support/world.ts';
import { admissionFor } from './admitting.ts';

const spending = (ticket: Ticket, spentUsd: number) => bareResult(ticket, createReport('clean', 'Done.', { spentUsd }));
const ledgerOf = (world: World) => world.state()?.ledger.reduce((sum, { usd }) => sum + usd, 0);
const ago = (ms: number) => new Date(Date.now() - ms).toISOString();

test('every kind of trigger reserves before it runs, and settles after', async () => {
  const world = await useWorld({ files: maths() });
  const { host, ticket } = await admissionFor(world);
  for (const [index, trigger] of requestSchema.shape.trigger.exclude(['inbox']).options.entries()) {
    const admitted = await ticket({ trigger });
    expect(world.state()?.leases).toMatchObject([{ trigger, reservedUsd: 5 }]);
    await publish(host, admitted, spending(admitted, 1));
    expect([world.state()?.leases, ledgerOf(world)]).toEqual([[], index + 1]);
  }
});

test("a reservation is the least that the day, the month and the loop's own cap leave", async () => {
  const world = await useWorld({ files: maths() });
  const yaml = `
limits: { usd: 4, usd-per-day: 10, usd-per-month: 30 }
loops:
  fix-tests: { limits: { usd-per-day: 100 } }
  upgrade: { limits: { usd-per-day: 3 } }`;
  const { host, ticket } = await admissionFor(world, yaml);
  async function reserved(loop: string, ...ledger: [loop: string, days: number, usd: number][]) {
    await updateState(host.repository, (state) => {
      state.leases = [];
      state.ledger = ledger.map(([loop, days, usd]) => ({ loop, at: ago(days * DAY), usd }));
    });
    return (await ticket({ loop })).lease?.reservedUsd;
  }
  expect(await reserved('fix-tests', ['upgrade', 0, 8])).toBe(2);
  expect(await reserved('fix-tests', ['upgrade', 2, 29], ['upgrade', 31, 29])).toBe(1);
  expect(await reserved('fix-tests', ['upgrade', 0, 9.95])).toBe(0);
  expect(await reserved('upgrade', ['upgrade', 0, 2], ['fix-tests', 0, 6])).toBe(1);
  // The lease just taken counts too, and a higher limit on the command line lifts no cap.
  expect((await ticket({ limits: { usd: 50 } })).lease?.reservedUsd).toBe(1);
});

test('a run that vanished is charged in full by the next, may not spend, and is not refunded by a late report', async () => {
  const world = await useWorld({ files: maths('add') });
  const { host, ticket } = await admissionFor(world);
  const lost = await ticket();
  await expect(ticket()).rejects.toThrow('already running on main (elsewhere)');
  world.editState(({ leases }) => Object.assign(leases[0], { expiresAt: ago(1) }));
  const next = await ticket();
  expect(world.state()).toMatchObject({ leases: [{ runId: next.runId }], history: [{ vanished: true, spentUsd: 5 }] });

  const late = await work(host, lost, { transcript() {} });
  expect(late.report).toMatchObject({ outcome: 'stopped', reason: expect.stringContaining('lost its lease') });
  await publish(host, lost, late);
  expect([ledgerOf(world), world.state()?.leases.length, world.model.requests]).toEqual([5, 1, []]);
});

test('a work job that is run again does not spend its reservation a second time', async () => {
  const world = await useWorld({ files: maths('add') });
  const { host, ticket } = await admissionFor(world);
  const again = { ...host, env: { ...host.env, GITHUB_RUN_ATTEMPT: '2' } };
  await expect(work(again, await ticket(), { transcript() {} })).rejects.toThrow('An earlier attempt may have spent');
});

test('admission knows its own lease when the answer to its push is lost and another writer follows', async () => {
  const world = await useWorld({ files: maths() });
  const { host, ticket } = await admissionFor(world);
  const push = host.repository.compareAndSwap.bind(host.repository);
  vi.spyOn(host.repository, 'compareAndSwap').mockImplementationOnce(async (...args) => {
    await push(...args);
    world.editState(({ events }) => events.push({ key: 'another', at: ago(0) }));
    return 'moved';
  });
  const { runId } = await ticket({ key: 'comment:1' });
  expect(world.state()?.leases).toMatchObject([{ runId }]);
});

test('gh-aw#62551: lack of budget prevents fixing, never triage, and is said where the run was asked for', async () => {
  const world = await useWorld({ files: maths('add') });
  const { host } = await admissionFor(world);
  await updateState(host.repository, ({ ledger }) => ledger.push({ loop: 'upgrade', at: ago(0), usd: 20 }));
  const { number } = world.repo.openIssue();
  const { outputs } = await world.action(world.repo.events.issueComment(world.repo.comment(number, '/loop-fix')));
  expect(outputs.outcome).toBe('failing');
  expect(world.repo.commentsOn(number).at(-1)?.body).toMatch(/cap leaves no money[\s\S]*adds/);
  expect([world.model.requests, ledgerOf(world), world.state()?.attempts]).toEqual([[], 20, []]);
});

test('claude-plugins-official#1699: limits are finite by default, and a command says when it is done', async () => {
  const files = { 'README.md': 'No tests.\n', ...config('limits: { iterations: 2 }') };
  const world = await useWorld({ files, script: fixer([done('<promise>COMPLETE</promise>')]) });
  expect(await world.leash(['goal', 'Make the file.', '--until', 'test -f made'])).toMatchObject({
    outcome: 'stopped',
    branch: null,
  });
  const { admittedAt, lease } = await (await admissionFor(world)).ticket();
  expect([lease?.reservedUsd, Date.parse(`${lease?.expiresAt}`) - Date.parse(admittedAt)]).toEqual([5, 35 * 60_000]);
});

test('claude-code#57719: a failure that beat three runs is parked, until a person asks or it changes', async () => {
  // The password is redacted on the way into the state, which must not make it another failure.
  const stuck = (cause: string) => ({
    'test/add.test.js': testFile('connects', `throw new Error('${cause} postgres://app:hunter2@localhost');`),
  });
  const world = await useWorld({ files: { ...maths(), ...stuck('Refused by') }, script: fixer([blocked('No idea.')]) });
  expect(await world.leash(['run'])).toMatchObject({ outcome: 'stopped' });
  // This stands for a second run like the first.
  world.editState(({ attempts }) => attempts[0].runs++);
  expect(await world.leash(['run'])).toMatchObject({ outcome: 'stopped' });
  expect(await world.leash(['run'])).toMatchObject({
    exitCode: 1,
    outcome: 'failing',
    spentUsd: 0,
    reason: expect.stringContaining('parked'),
  });
  expect(await world.leash(['status'])).toMatchObject({ parked: [{ name: 'connects', runs: 3 }] });
  expect(world.conversations('fixer')).toBe(2);

  await world.leash(['run', '--retry']);
  expect([world.conversations('fixer'), world.state()?.attempts[0].runs]).toEqual([3, 4]);
  world.push(stuck('No such table at'));
  await world.leash(['run']);
  expect([world.conversations('fixer'), world.state()?.attempts[0].runs]).toEqual([4, 1]);
});
