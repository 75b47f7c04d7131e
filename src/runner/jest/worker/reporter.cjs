// Stands in for Jest's reporters, and learns how many test files all the runners were given.
'use strict';

module.exports = class Reporter {
  static fileCount = 0;

  /** @param {{numTotalTestSuites: number}} results */
  onRunStart(results) {
    Reporter.fileCount = results.numTotalTestSuites;
  }
};
