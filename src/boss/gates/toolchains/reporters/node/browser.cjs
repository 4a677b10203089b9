// Preloaded into a test run. Records the scripts that Playwright's Chromium pages load, and which parts ran.
const Module = require("node:module");
const save = require("./save.cjs");

const FOLDER = process.env.BOSS_BROWSER_COVERAGE;
const PATIENCE_MS = 2000; // a page that is hung, or shows a dialog, does not answer
const collectors = new Map();

function patiently(promise) {
  let timer;
  const late = new Promise((resolve) => (timer = setTimeout(resolve, PATIENCE_MS)));
  return Promise.race([promise.catch(() => {}), late]).finally(() => clearTimeout(timer));
}

// Resolves to the function that records what has run since it was last called.
async function measure(page) {
  const session = await page.context().newCDPSession(page);
  const isOwn = new Map();
  let isTestMeasuring = false; // taking the counts resets them, so a test that asks for them comes first
  async function collect() {
    if (isTestMeasuring) return;
    for (const { scriptId, functions } of (await session.send("Profiler.takePreciseCoverage")).result) {
      if (!isOwn.get(scriptId)) continue;
      save({ source: (await session.send("Debugger.getScriptSource", { scriptId })).scriptSource, functions });
    }
  }
  around(page.coverage, "startJSCoverage", { before: () => (isTestMeasuring = true) });
  around(page.coverage, "stopJSCoverage", { after: (scripts) => scripts.filter((s) => s.source).forEach(save) });
  session.on("Debugger.scriptParsed", ({ scriptId, url }) => isOwn.set(scriptId, url && !url.includes("/node_modules/")));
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

function watchPage(page) {
  collectors.set(page, measure(page).catch(() => {}));
  page.once("close", () => collectors.delete(page));
  collectBeforeClosing(page, () => [page]);
  return collectors.get(page);
}

// Not its popups: one shares its opener's counts, and would take them with it when it closes.
function watchContext(context) {
  around(context, "newPage", { after: watchPage });
  collectBeforeClosing(context, () => context.pages());
  return Promise.all(context.pages().map(watchPage));
}

function watchBrowser(browser) {
  around(browser, "newContext", { after: watchContext });
  collectBeforeClosing(browser, () => browser.contexts().flatMap((context) => context.pages()));
}

const load = Module.prototype.load;
Module.prototype.load = function (file) {
  load.call(this, file);
  if (!FOLDER || !/playwright-core[\\/]index\.js$/.test(file)) return;
  around(this.exports.chromium, "launch", { after: watchBrowser });
  around(this.exports.chromium, "launchPersistentContext", { after: watchContext });
};
