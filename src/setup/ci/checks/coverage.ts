// Whether a call fails when coverage is too low. Leash's own run of the tests measures none, so such a call is a check.
import type { Folder } from '../../../runners/detect/folder.ts';
import type { Call } from '../shell.ts';
import { lineOf } from '../wrappers.ts';

const IN_THE_CALL =
  /\b(c8|nyc|borp)\b.* (--100|(--)?check-coverage)(=true)?( |$)|--(cov-)?fail-under[= ](?!0\b)|--coverage\.thresholds|--coverageThreshold|--test-coverage-(lines|branches|functions)/;

/** A call that measures coverage, the files that configure it, and a threshold in them. */
const IN_A_FILE: [call: RegExp, files: string, threshold: RegExp][] = [
  [/\b(c8|nyc) /, '{.c8rc*,.nycrc*,{c8,nyc}.config.*,package.json}', /(check-?coverage|["']100)["']?:\s*true/i],
  [/\bjest\b.* --(coverage|collectCoverage)(=true)?( |$)/, '{jest.config.*,package.json}', /coverageThreshold/],
  [/\bjest\b(?!.*coverage)/, '{jest.config.*,package.json}', /^(?=.*collectCoverage"?:\s*true).*coverageThreshold/s],
  [/\bvitest\b.* --coverage\b/, 'vite{,st}.config.*', /\bthresholds\s*:/],
  [/pytest.* --cov\b|\bcoverage report/, '{.coveragerc,pyproject.toml,setup.cfg,tox.ini}', /^fail_under\s*=\s*[1-9]/m],
];

export function enforcesCoverage(call: Call, folder: Folder): boolean {
  const line = lineOf(call);
  return (
    IN_THE_CALL.test(line) ||
    IN_A_FILE.some(
      ([measures, files, threshold]) =>
        measures.test(line) && folder.find(files).some((file) => threshold.test(folder.text(file))),
    )
  );
}
