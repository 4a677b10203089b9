// Records a script's text, and which parts of it ran.
const { createHash } = require("node:crypto");
const { appendFileSync, existsSync, writeFileSync } = require("node:fs");
const { join } = require("node:path");

const FOLDER = process.env.BOSS_BROWSER_COVERAGE;

module.exports = function save({ source, functions }) {
  const stem = join(FOLDER, `${createHash("sha256").update(source).digest("hex")}-${process.pid}`);
  if (!existsSync(`${stem}.js`)) writeFileSync(`${stem}.js`, source);
  // Without block coverage, one call would vouch for every branch.
  const record = functions.map((f) => f.ranges.map((r) => [r.startOffset, r.endOffset, f.isBlockCoverage && r.count > 0]));
  appendFileSync(`${stem}.jsonl`, JSON.stringify(record) + "\n");
};
