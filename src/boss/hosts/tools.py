"""The coding tools that Boss installs into, and where each one looks for its instructions."""

from typing import NamedTuple


class CodingTool(NamedTuple):
    project_file: str
    user_file: str
    """Relative to the home folder."""
    front_matter: tuple[str, ...] = ()


def _skill(project_folder: str, user_folder: str = "") -> CodingTool:
    return CodingTool(
        f"{project_folder}/skills/boss/SKILL.md", f"{user_folder or project_folder}/skills/boss/SKILL.md"
    )


TOOLS = {
    "claude": _skill(".claude"),
    "codex": _skill(".agents"),
    "opencode": _skill(".opencode", ".config/opencode"),
    "gemini": _skill(".gemini"),
    "cursor": _skill(".cursor"),
    "windsurf": _skill(".windsurf", ".codeium/windsurf"),
    "trae": _skill(".trae"),
    "trae-cn": _skill(".trae", ".trae-cn"),
    "cline": _skill(".cline"),
    "roo": CodingTool(".roo/commands/boss.md", ".roo/commands/boss.md"),
    "aider": CodingTool(".aider/boss.md", ".aider/boss.md"),
    "continue": CodingTool(".continue/prompts/boss.md", ".continue/prompts/boss.md", ("invokable: true",)),
}
DEFAULT = ("claude", "codex")
"""OpenCode, Gemini CLI and Cursor read Codex's folder too."""
