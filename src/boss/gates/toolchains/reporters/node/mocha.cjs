// The Mocha reporter that writes one JSON line for each test, as node-test.mjs does.
const { appendFileSync } = require("node:fs");
const { join } = require("node:path");

const REPORT = join(process.env.BOSS_REPORTS, "report.out");

const titles = (test) => (test.root ? [] : [...titles(test.parent ?? { root: true }), test.title]);

module.exports = function (runner) {
  const write = (outcome) => (test, error) => {
    const message = error ? `${error.name}: ${error.message}` : "";
    const file = test.file ?? test.parent?.file ?? test.ctx?.currentTest?.file;
    if (error) console.error(`${test.fullTitle()}: ${message}`);
    appendFileSync(REPORT, JSON.stringify({ file, titles: titles(test), outcome, message }) + "\n");
  };
  appendFileSync(REPORT, "");
  runner.on("pass", write("passed")).on("fail", write("failed")).on("pending", write("skipped"));
};
