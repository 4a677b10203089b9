"""Source that only Chromium runs: covered where it ran, and nowhere else."""

import json

import pytest

from tests.gates.corpus.cases import PLAYWRIGHT_CONFIG, Add, Case, judge

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("node_modules")]

PAGE, SPEC = "src/page.js", "tests/pages/page.spec.js"
SCRIPT = """const output = document.querySelector('output');
function add(step) {
  const sum = Number(output.textContent) + step;
  output.textContent = String(sum);
}
document.querySelector('button').addEventListener('click', () => {
  add(2);
});
document.querySelector('input').addEventListener('input', () => {
  document.title = 'typed';
  document.body.className = 'typed';
  document.body.id = 'typed';
  add(10);
});
"""
CLICK = "  await page.click('button');\n  await expect(page.locator('output')).toHaveText('2', { timeout: 2000 });\n"
TYPE = "  await page.fill('input', 'a');\n"
OPEN = "  await page.goto(origin);\n"
SITE = {
    ".gitignore": "node_modules\ndist\n",
    "package.json": '{"devDependencies": {"@playwright/test": "*"}, "scripts": {}}',
    "playwright.config.js": PLAYWRIGHT_CONFIG,
    PAGE: SCRIPT,
    SPEC: """const { test, expect } = require('@playwright/test');
const { execSync } = require('node:child_process');
const server = require('node:http').createServer((request, response) => {
  const isScript = request.url === '/page.js';
  response.setHeader('content-type', `text/${isScript ? 'javascript' : 'html'}; charset=utf-8`);
  response.end(isScript ? require('node:fs').readFileSync('src/page.js')
    : '<button>Add</button><input><output>0</output><a href="/next">Next</a><script type="module" src="/page.js"></script>');
});
let origin;
test.beforeAll(async () => {
  execSync('npm run build --if-present');
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  origin = `http://127.0.0.1:${server.address().port}/`;
});
test.afterAll(() => { server.close(); });
"""
    f"test('adds', async ({{ page }}) => {{\n{OPEN}{CLICK}{TYPE}}});\n",
}
ALL_RAN, NOT_TYPED = r"100% \(10 of 10 lines", r"(?s)60% \(6 of 10 lines.*No test runs 4 lines: 10-13\."
NO_TYPING = {SPEC: (TYPE, "")}


def built(command):
    return {
        "package.json": ('"scripts": {}', f'"scripts": {{"build": "{command}"}}'),
        SPEC: ("'src/page.js'", "'dist/page.js'"),
    }


TSC = built("tsc") | {
    PAGE: None,
    "src/page.ts": SCRIPT.replace("(step)", "(step: number)").replace("').add", "')!.add").replace("');\nf", "')!;\nf"),
    "tsconfig.json": '{"compilerOptions": {"types": [], "rootDir": "src", "outDir": "dist"}, "include": ["src"]}',
}  # fmt: skip
VITE = built("vite build") | {
    "vite.config.mjs": "export default { build: { sourcemap: true, rolldownOptions: "
    "{ input: 'src/page.js', output: { entryFileNames: 'page.js' } } } };\n"
}
UNUSED = "function unused(n) {\n" + "  n += 1;\n" * 10 + "}\n"
WINDOWS = {PAGE: "\ufeff" + SCRIPT.replace("');\n", f"'); // 账目 {'🧾' * 40}\n", 1).replace("\n", "\r\n")}
TWO_TESTS = {SPEC: (TYPE, f"}});\ntest('types', async ({{ page }}) => {{\n{OPEN}{TYPE}  await expect(page).toHaveTitle('typed');\n")}  # fmt: skip
POPUP = """  const [popup] = await Promise.all([page.waitForEvent('popup'), page.evaluate(() => { open(''); })]);
  await popup.waitForLoadState();
  await popup.close();
"""
STAYS = "  await page.evaluate(() => dispatchEvent(new Event('beforeunload')));\n"
MEASURES = (
    f"  await page.coverage.startJSCoverage();\n{OPEN}{CLICK}{STAYS}{TYPE}"
    "  expect(await page.coverage.stopJSCoverage()).toHaveLength(1);\n"
)
LATE = {
    PAGE: SCRIPT.replace(
        "document.querySelector('input')",
        "(async () => {\nif (await new Promise((resolve) => addEventListener('click', resolve))) {\ndocument.querySelector('input')",
    )
    + "}})();\n",
    SPEC: (CLICK + TYPE, STAYS + CLICK),
}
PERSISTENT = {
    SPEC: SITE[SPEC]
    .replace("({ page }) => {", "({ playwright, launchOptions }) => {\n  const context = await playwright.chromium.launchPersistentContext('', launchOptions);\n  const [page] = context.pages();")
    .replace(TYPE, f"{TYPE}  await context.close();\n")
}  # fmt: skip
VITE_SERVER = {
    PAGE: ("const output", "import './other.js'; const output"),
    "src/other.js": "// Nothing to run.\n",
    "index.html": '<button>Add</button><input><output>0</output><script type="module" src="/src/page.js"></script>',
    SPEC: """const { test, expect } = require('@playwright/test');
test('adds', async ({ page }) => {
  const vite = await (await import('vite')).createServer({ cacheDir: 'dist', server: { host: '127.0.0.1', port: 0 } });
  const origin = (await vite.listen()).resolvedUrls.local[0];
"""
    f"{OPEN}{CLICK}  await vite.close();\n}});\n",
}


@pytest.mark.parametrize(
    "case",
    [
        Case("all of it runs", {}, says=ALL_RAN),
        Case("a handler never runs", NO_TYPING, "coverage", NOT_TYPED),
        Case("with a BOM, CRLF and emoji", NO_TYPING | WINDOWS, "coverage", NOT_TYPED),
        Case("the test leaves the page", {SPEC: (TYPE, f"{TYPE}  await page.click('a');\n  await page.waitForURL('**/next');\n{OPEN}")}, says=ALL_RAN),
        Case("the test closes the page", {SPEC: (TYPE, f"{TYPE}  await page.close();\n")}, says=ALL_RAN),
        Case("two tests share the work", TWO_TESTS, says=ALL_RAN),
        Case("the page has a debugger statement", {PAGE: ("  add(2);", "  debugger; add(2);")}, says=ALL_RAN),
        Case("a popup is closed", {SPEC: (OPEN, OPEN + POPUP)}, says=ALL_RAN),
        Case("the test measures too", {SPEC: (OPEN + CLICK + TYPE, MEASURES)}, says=rf"(?s)\A(?!.*Flaky).*{ALL_RAN}"),
        Case("a handler is added after an await", LATE, "coverage", r"No test runs 4 lines: 12-15\."),
        Case("a persistent context", PERSISTENT, says=ALL_RAN),
        Case("the test writes a report of its own", {SPEC: Add("require('node:fs').writeFileSync(`${process.env.BOSS_REPORTS}/own.jsonl`, '');\n")}, says=ALL_RAN),
        Case("a copy that no page loads", {"src/copy.js": SCRIPT}, "coverage", r"50% \(10 of 20"),
        Case("tsc builds it", {}, before=TSC, says=ALL_RAN),
        Case("tsc --build builds it", {"package.json": ('"tsc"', '"tsc -b"')}, before=TSC, says=ALL_RAN),
        Case("tsc writes maps without sources", {"tsconfig.json": ('"types"', '"sourceMap": true, "types"')}, before=TSC, says=ALL_RAN),
        Case("tsc builds a handler that never runs", NO_TYPING, "coverage", NOT_TYPED, before=TSC),
        Case("vite serves it", VITE_SERVER, "coverage", r"page.js:10: No test runs 4 lines: 10-13\."),
        Case("vite builds a handler that never runs", NO_TYPING, "coverage", NOT_TYPED, before=VITE),
        Case("vite drops unused code", {PAGE: Add(UNUSED)}, "coverage", r"50% \(10 of 20", before=VITE),
        Case("vite writes no map", {"vite.config.mjs": ("true", "false")}, "coverage", r"0% \(0 of 10.*must write source maps", before=VITE),
    ],
    ids=lambda case: case.name,
)  # fmt: skip
def test_lines_that_a_page_runs(project, case, journal):
    judge(project, SITE, Case(**vars(case) | {"whole": True}), journal)


@pytest.mark.parametrize("build", ["rm -rf kept/js && tsc", "no-such-tool && tsc", "no-such-folder/tsc"])
def test_a_build_that_the_tests_do_not_need_does_no_harm(project, build, journal):
    edits = {
        ".gitignore": Add("kept\n"),
        "kept/js/bundle.js": "bundle",
        "package.json": built(build)["package.json"],
        SPEC: SITE[SPEC].replace("execSync('npm run build --if-present');", "").replace("</a>", "</a><script>let inline;</script>"),
    }  # fmt: skip
    judge(project, SITE, Case(build, edits, whole=True, says=ALL_RAN), journal)
    assert project.read("kept/js/bundle.js") == "bundle"


@pytest.mark.parametrize(
    ("script", "module"), [("node --test", "node:test"), ("vitest run", "vitest")], ids=["node", "vitest"]
)
def test_pages_that_another_runner_opens_with_playwright(project, script, module, journal):
    server = SITE[SPEC][SITE[SPEC].index("const server") : SITE[SPEC].index("let origin")]
    test = f"""import {{ test }} from '{module}';
import assert from 'node:assert';
import {{ createRequire }} from 'node:module';
import {{ chromium }} from 'playwright-core';
const require = createRequire(import.meta.url);
{server}
test('adds', {{ timeout: 60000 }}, async () => {{
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  const browser = await chromium.launch(require('../playwright.config.js').use.launchOptions);
  const page = await browser.newPage();
  await page.goto(`http://127.0.0.1:${{server.address().port}}/`);
  await page.click('button');
  const sum = await page.textContent('output');
  await browser.close();
  server.close();
  assert.equal(sum, '2');
}});
"""
    manifest = {"devDependencies": {"playwright-core": "*"}, "scripts": {"test": script}}
    edits = {SPEC: None, "e2e/page.test.mjs": test, "package.json": json.dumps(manifest)}
    judge(
        project, SITE, Case(script, edits, "coverage", r"No test runs 4 lines: 10-13\.", whole=True), journal
    )
