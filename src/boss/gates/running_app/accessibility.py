"""`accessibility` and `contrast`, by axe-core."""

from axe_playwright_python.base import AXE_SCRIPT  # type: ignore[import-untyped]

from boss.gates.running_app.observations import shape
from boss.gates.running_app.tab import Tab

# Those that keep someone from knowing what a control or a picture is, or from reaching it.
_RULES = """
    area-alt aria-command-name aria-hidden-body aria-input-field-name aria-toggle-field-name button-name
    image-alt input-button-name input-image-alt label link-name meta-refresh select-name
""".split()  # noqa: SIM905
_RUN = """async (rules) => {
  for (const animation of document.getAnimations()) try { animation.finish() } catch {}
  const quickly = { resultTypes: ["violations"], iframes: false, preload: false, selectors: false };
  const { violations } = await axe.run({ runOnly: rules, ...quickly });
  return violations.flatMap(({ id, help, nodes }) => nodes.map(({ html, any }) =>
    [id, html.slice(0, 120), id === "color-contrast" ? any[0].message : help]));
}"""


async def judge(tab: Tab) -> None:
    is_styled = not tab.lacks & {"stylesheet", "script"}
    if not is_styled:
        tab.found.note("Contrast is not measured on pages that need another host.")
    if not await tab.evaluate("Boolean(window.axe)"):
        await tab.evaluate(AXE_SCRIPT)
    for rule, html, why in await tab.evaluate(_RUN, _RULES + ["color-contrast"] * is_styled) or []:
        if rule == "color-contrast":
            tab.found.add("contrast", f"{html} {why}", tab.doing, why.partition(", font size")[0])
        else:
            tab.found.add(
                "accessibility", f"{html} {why} ({rule}).", tab.doing, shape(html.partition(">")[0])
            )
