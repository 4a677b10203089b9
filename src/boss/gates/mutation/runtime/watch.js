// What the probes in JavaScript call: a function's body, given `folder` and Node's `load`. See boss_watch.py.
const { openSync, readFileSync, readSync, writeSync, constants } = load("fs");
const { setTimeout, clearTimeout } = load("timers");
const { uptime } = load("process");
const plan = JSON.parse(readFileSync(`${folder}/plan.json`, "utf8"));
const isBreaking = Object.keys(plan.broken).length > 0;
const open = (name, flags = 0) => openSync(`${folder}/${name}`, constants.O_RDWR | constants.O_CREAT | flags);
const events = open("events", constants.O_APPEND);
const parent = open(process.env.BOSS_WATCH ?? "current");
const buffer = load("buffer").Buffer.alloc(500);
const logged = new Set();
let boards, active = [], lingering, exit;

const tests = () =>
  boards ? active.join(" ") : buffer.toString("utf8", 0, readSync(parent, buffer, 0, buffer.length, 0)).trim();

function log(kind, name, text = "") {
  const event = `${kind}\t${name}\t${tests()}`;
  if (text || !logged.has(event)) writeSync(events, `${event}\t${text}\n`);
  logged.add(event);
  return true;
}

function isBroken(name) {
  if (!isBreaking) return !log("ran", name);
  const among = plan.broken[name];
  return !!among && ["*", ...tests().split(" ")].some((test) => among.includes(test)) && log("ran", name);
}

function wrong(real, depth) {
  if (typeof real !== "object") return { boolean: !real, number: 987654, string: "broken" }[typeof real];
  if (!real || !depth || real.$$typeof) return null;
  if (Array.isArray(real)) return Array(real.length === 1 ? 2 : 1).fill(wrong(real[0] ?? "", depth - 1));
  if (Object.prototype.toString.call(real) !== "[object Object]") return null;
  const fields = Object.keys(real).slice(0, 30).map((key) => [key, Object.getOwnPropertyDescriptor(real, key).value]);
  return fields.length ? Object.fromEntries(fields.map(([key, v]) => [key, wrong(v, depth - 1)])) : { broken: 1 };
}

function gave(result, name) {
  if (!isBreaking && !logged.has(`gave\t${name}\t${tests()}`)) {
    log("gave", name, JSON.stringify(wrong(result ?? "", 3) ?? null));
  }
  return result;
}

function publish(names) {
  active = names;
  for (const board of boards) writeSync(board, names.join(" ").padEnd(buffer.length), 0);
}

function run(name, body, call) {
  clearTimeout(exit);
  publish([...active.filter((test) => test !== lingering), name]);
  lingering = undefined;
  const start = uptime();
  let timer, isLate;
  function end(ending, mayCallBack) {
    clearTimeout(timer);
    if (mayCallBack) lingering = name; // as with `done`: it counts as running until the next test starts
    else publish(active.filter((test) => test !== name));
    log(isLate ? "late" : ending, name, (uptime() - start).toFixed(2));
    // node:test would wait for ever for a server that a failed test left open.
    if (isBreaking && process.env.NODE_TEST_CONTEXT && active.length <= !!mayCallBack) {
      exit = setTimeout(() => log("exited", name) && process.exit(1), 1500).unref();
    }
  }
  const threw = (error) => { end("threw"); throw error; };
  let result;
  try { result = call(); } catch (error) { threw(error); }
  if (typeof result?.then !== "function") return end("returned", body.length > 0), result;
  const late = new Promise((_, reject) => {
    if (plan.seconds[name]) timer = setTimeout(() => reject((isLate = new Error("late"))), plan.seconds[name] * 1000);
  });
  return Promise.race([result, late]).then((value) => (end("returned"), value), threw);
}

function test(body, name) {
  if (!boards) {
    process.env.BOSS_WATCH = `current-${load("crypto").randomUUID()}`;
    boards = [open("current"), open(process.env.BOSS_WATCH)];
  }
  function watched(...args) { return run(name, body, () => body.apply(this, args)); }
  // Runners read a test's parameters.
  return Object.defineProperties(watched, { length: { value: body.length }, toString: { value: () => `${body}` } });
}

const value = (name) => (plan.values[name] ? JSON.parse(plan.values[name]) : undefined);
Object.defineProperty(globalThis, "__boss", { value: { log, isBroken, value, gave, test }, configurable: true });
