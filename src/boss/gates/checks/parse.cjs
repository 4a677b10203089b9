// Reads a JSON list of scripts, and prints [index, message, line] for each that is neither a script nor a module.
// It runs none of them.
const vm = require("node:vm");

const errors = JSON.parse(require("node:fs").readFileSync(0, "utf8")).flatMap((text, index) => {
  try {
    new vm.Script(text, { filename: "script" });
  } catch (asScript) {
    try {
      new vm.SourceTextModule(text);
    } catch (asModule) {
      const line = /^script:(\d+)/.exec(asScript.stack)?.[1];
      return [[index, String(asModule), line && asScript.message === asModule.message ? Number(line) : null]];
    }
  }
  return [];
});
console.log(JSON.stringify(errors));
