// What the comparison of an unstable test with an earlier commit means for its failure in the report.
import { addRates } from '../report/rate.ts';
import type { Failure } from '../report/report.ts';
import { plural, shortSha } from '../report/text.ts';
import { describeWay } from '../report/way.ts';
import type { InstabilityComparison } from './instability.ts';

export function withComparison(failure: Failure, comparison: InstabilityComparison, control: string): Failure {
  const sha = shortSha(control);
  const { way, rate } = comparison;
  const total = addRates(failure.rate, rate);
  const adding = (sentence: string, fields: Partial<Failure>): Failure => ({
    ...failure,
    ...fields,
    evidence: `${failure.evidence} ${sentence}`,
  });
  switch (comparison.verdict) {
    case 'new': {
      const isCertain = rate.failed === rate.runs && (failure.class === 'order-dependent' || way?.firstRun);
      const runs = `${plural(rate.runs, 'run')}${way ? ` ${describeWay(way)}` : ''}`;
      return adding(`On ${sha}, here and now, it passed all of ${runs}.`, {
        class: isCertain ? 'real' : failure.class,
        introduced: true,
        way,
        rate,
        // The command for a polluter that has always been one, or for the test alone, would show something else.
        ...(way?.run === 'in-suite' && failure.polluter === null && { reproduce: null }),
      });
    }
    case 'new test': {
      const isCertain = way?.firstRun || way?.run === 'after-polluter';
      return adding(`The test is new since ${sha}, so it has never been stable.`, {
        class: isCertain ? 'real' : failure.class,
        introduced: true,
        way,
        rate: total,
      });
    }
    case 'old':
      return adding(`It also fails on ${sha}, here and now.`, { introduced: false, rate: total });
    case 'too rare':
      return adding(`It fails too rarely to tell whether it did on ${sha}, so the evidence is thin.`, { rate: total });
    case 'undecided':
      return adding(`The evidence is too thin to tell whether it was stable on ${sha}: ${comparison.why}.`, {});
  }
}
