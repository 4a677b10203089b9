// Preloaded into a test run. In a process that runs the project's own code, such as a server or a command that
// a test starts, it records which parts ran, as browser.cjs does for a page.
const { subscribe, unsubscribe } = require("node:diagnostics_channel");
const { readFileSync } = require("node:fs");
const { fileURLToPath, pathToFileURL } = require("node:url");
const { isMainThread } = require("node:worker_threads");
const save = require("./save.cjs");

const OWN = pathToFileURL(__dirname).href;

function measure() {
  const session = new (require("node:inspector").Session)();
  const ask = (method, parameters) => {
    let answer;
    session.post(method, parameters, (_, result) => (answer = result)); // in its own thread, it answers at once
    return answer;
  };
  session.connect();
  ask("Debugger.enable");
  ask("Debugger.setSkipAllPauses", { skip: true });
  ask("Profiler.enable");
  ask("Profiler.startPreciseCoverage", { callCount: true, detailed: true });

  function collect() {
    for (const { scriptId, url, functions } of ask("Profiler.takePreciseCoverage").result) {
      if (!url.startsWith("file:") || url.includes("/node_modules/") || url.startsWith(OWN)) continue;
      try {
        const source = ask("Debugger.getScriptSource", { scriptId }).scriptSource;
        const written = readFileSync(fileURLToPath(url), "utf8");
        const bare = source.replace(/\n\n\/\/# sourceURL=.*$/, ""); // Node replaces types with spaces
        save({ source: bare.length === written.length ? written : source, functions });
      } catch {} // the test has removed the script, or the run is over
    }
  }
  process.on("exit", collect);
  // A server is ended by a signal, so it is recorded as it answers: at once, until that has cost a second.
  let spentMs = 0;
  let later;
  subscribe("http.server.request.start", ({ response }) => {
    const end = response.end;
    response.end = function (...args) {
      const start = performance.now();
      if (spentMs < 1000) collect();
      spentMs += performance.now() - start;
      later ??= setTimeout(() => (collect(), (later = undefined)), 50).unref();
      return end.apply(this, args);
    };
  });
}

// Under c8, Node writes the counts at exit, but not when a signal ends it. Only a server gets a handler, since one
// would keep a process that is busy in a loop from ending.
function saveAtSignal() {
  subscribe("http.server.request.start", function listen() {
    queueMicrotask(() => unsubscribe("http.server.request.start", listen));
    for (const signal of ["SIGTERM", "SIGINT"]) {
      process.prependOnceListener(signal, () => {
        require("node:v8").takeCoverage();
        if (!process.listenerCount(signal)) process.kill(process.pid, signal);
      });
    }
  });
}

// Not a runner or its workers. c8 would lose the counts that `measure` takes.
const script = process.argv[1] ?? "";
const isTool = /node_modules|[\\/](npm|npx|pnpm|yarn)(\.c?js)?$/.test(script);
if (isMainThread && script && !isTool) (process.env.NODE_V8_COVERAGE ? saveAtSignal : measure)();
