#!/usr/bin/env node
import { abortOnSignals } from '../system/signals.ts';
import { runProgram } from './program.ts';

const { env, stdout, stderr } = process;

// A run must still settle its ledger after its terminal or pipe has gone.
for (const stream of [stdout, stderr]) stream.on('error', () => {});

process.exitCode = await runProgram(process.argv.slice(2), {
  cwd: process.cwd(),
  env,
  stdout,
  stderr,
  interruption: () => abortOnSignals({ exitOnSecondSignal: true }),
});
