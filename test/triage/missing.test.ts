import { expect, test } from 'vitest';
import { findMissing } from '../../src/triage/missing.ts';

test.each([
  ['Error: connect ECONNREFUSED 127.0.0.1:5432', 'a service at 127.0.0.1:5432'],
  ['TypeError: fetch failed\nCaused by: Error: getaddrinfo ENOTFOUND db.test', 'a service at db.test'],
  ['db_test.go:12: dial tcp 127.0.0.1:6379: connect: connection refused', 'a service at 127.0.0.1:6379'],
  ['E   ConnectionRefusedError: [Errno 111] Connection refused', 'a network service'],
  ['Error: spawnSync pg_dump ENOENT', 'the program pg_dump'],
  ['Error: Command failed: dot -V\n/bin/sh: 1: dot: not found', 'the program dot'],
  ['make: golangci-lint: No such file or directory', 'the program golangci-lint'],
  ['/usr/bin/python3: No module named ruff', 'the program ruff'],
  ['exec: "ffmpeg": executable file not found in $PATH', 'the program ffmpeg'],
  [
    "subprocess.py:1950: in _execute_child\nE   FileNotFoundError: [Errno 2] No such file or directory: 'hg'",
    'the program hg',
  ],
  ['Error: spawn ./bin/cli.js ENOENT', undefined],
  ["E   FileNotFoundError: [Errno 2] No such file or directory: 'data'", undefined],
  ["AssertionError [ERR_ASSERTION]: 'Oops' == 'connect ECONNREFUSED 127.0.0.1:80'", undefined],
  ["E   assert 'oops' == 'Connection refused'", undefined],
  ["TypeError: retry is not a function\n  12 |   throw new Error('connect ECONNREFUSED 127.0.0.1:1');", undefined],
])('%j lacks %s', (message, what) => {
  expect(findMissing({ message })?.what).toBe(what);
});
