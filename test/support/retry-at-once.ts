// Takes the place of p-retry in the tests' own process: the same tries, with no time between them.
import pRetry from '../../node_modules/p-retry/index.js';

export default (call, options) => pRetry(call, { ...options, maxTimeout: 0 });
