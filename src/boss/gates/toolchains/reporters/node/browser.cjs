// Preloaded into a test run. Records the scripts that Playwright's Chromium pages load, and which parts ran.
const { appendFileSync, writeFileSync } = require("node:fs");
const Module = require("node:module");
const { join } = require("node:path");

const FOLDER = process.env.BOSS_BROWSER_COVERAGE;
const PATIENCE_MS = 2000; // a page that is hung, or shows a dialog, does not answer
const saved = new Set();
const collectors = new Map();

function patiently(promise) {
  let timer;
  const late = new Promise((resolve) => (timer = setTimeout(resolve, PATIENCE_MS)));
  return Promise.race([promise.catch(() => {}), late]).finally(() => clearTimeout(timer));
}

// Resolves to the function that records what has run since it was last called.
async function measure(page) {
  const session = await page.context().newCDPSession(page);
  const hashes = new Map();
  async function collect() {
    for (const { scriptId, functions } of (await session.send("Profiler.takePreciseCoverage")).result) {
      const hash = hashes.get(scriptId);
      if (!hash) continue;
      const stem = join(FOLDER, `${hash}-${process.pid}`);
      if (!saved.has(hash)) {
        writeFileSync(`${stem}.js`, (await session.send("Debugger.getScriptSource", { scriptId })).scriptSource);
        saved.add(hash);
      }
      const ranges = functions.flatMap((one) => one.ranges.map((r) => [r.startOffset, r.endOffset, r.count > 0]));
      appendFileSync(`${stem}.jsonl`, JSON.stringify(ranges) + "\n");
    }
  }
  session.on("Debugger.scriptParsed", ({ scriptId, url, hash }) => {
    hashes.set(scriptId, url && !url.includes("/node_modules/") ? hash : "");
  });
  // Chromium drops the counts with the document, so the page is held for a moment as it leaves.
  session.on("Debugger.paused", () => patiently(collect()).then(() => patiently(session.send("Debugger.resume"))));
  const source = 'if (self === top) addEventListener("beforeunload", () => { debugger; });';
  await Promise.all([
    session.send("Debugger.enable"),
    session.send("Profiler.enable"),
    session.send("Profiler.startPreciseCoverage", { callCount: true, detailed: true }),
    session.send("Page.enable"),
    session.send("Page.addScriptToEvaluateOnNewDocument", { source, runImmediately: true }),
  ]);
  return collect;
}

function around(owner, name, { before = () => {}, after = () => {} }) {
  const original = owner[name];
  owner[name] = async function (...args) {
    await before();
    const result = await original.apply(this, args);
    await after(result);
    return result;
  };
}

function collectBeforeClosing(owner, pages) {
  const collect = (page) => collectors.get(page)?.then((function_) => function_?.());
  around(owner, "close", { before: () => patiently(Promise.all(pages().map(collect))) });
}

function watchContext(context) {
  function watchPage(page) {
    collectors.set(page, measure(page).catch(() => {}));
    page.once("close", () => collectors.delete(page));
    collectBeforeClosing(page, () => [page]);
  }
  context.pages().forEach(watchPage);
  context.on("page", watchPage);
  around(context, "newPage", { after: (page) => collectors.get(page) });
  collectBeforeClosing(context, () => context.pages());
}

function watchBrowser(browser) {
  around(browser, "newContext", { after: watchContext });
  collectBeforeClosing(browser, () => browser.contexts().flatMap((context) => context.pages()));
}

const load = Module.prototype.load;
Module.prototype.load = function (file) {
  load.call(this, file);
  if (FOLDER && /playwright-core[\\/]index\.js$/.test(file)) around(this.exports.chromium, "launch", { after: watchBrowser });
};
