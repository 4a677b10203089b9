"""The repository that a feature is built in: what must be true of it, and what Boss commits first."""

from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path

from boss.deploy import lookup
from boss.documents import specs
from boss.errors import SetupError
from boss.gates import receipt
from boss.pipeline.request import FeatureRequest
from boss.runs import policy
from boss.runs.conventions import Conventions
from boss.runs.policy import POLICY_PATHS
from boss.runs.run import Run
from boss.state.journal import Key
from boss.state.run_dirs import RunDirectory
from boss.state.stages import QA_AND_RELEASE
from boss.system.git import Git
from boss.system.lists import listed

_SET_UP_FILES = (".boss", ".claude", ".agents", "AGENTS.md", "CLAUDE.md")
_BASE = Key("base", str)
ARCHIVE_FOLDER = "earlier"


def new_project_paths(root: Path, requirement_files: Sequence[str]) -> list[str]:
    """What a new repository's first commit holds. Any other file is the user's to commit."""
    names = sorted(path.name for path in root.iterdir() if path.name != ".DS_Store")
    if others := [name for name in names if name not in (*_SET_UP_FILES, *requirement_files)]:
        raise SetupError(
            f"{root} has files and is not a git repository: {listed(others, 5)}.",
            "Run `git init && git add -A && git commit -m Start` there, or use an empty folder.",
        )
    return names


async def check(git: Git, run_dir: RunDirectory, requirement_files: Sequence[str]) -> None:
    """Refuse, having changed nothing, a folder in which a run could mix with the user's own work."""
    await git.require_identity()
    if _needs_git_init(git):
        new_project_paths(git.root, requirement_files)
        return
    if (await git.run_unchecked("check-ignore", "--no-index", "-q", f".boss/{run_dir.name}/prd.md")).ok:
        raise SetupError("git ignores .boss/, where Boss commits its documents.", "Remove that ignore rule.")
    await require_clean(git, apart_from=_input_paths(run_dir, requirement_files))


async def require_clean(git: Git, apart_from: Sequence[str] = ()) -> None:
    prefix = git.layout.prefix
    allowed = [Path(prefix, path) for path in apart_from]
    dirty = [p for p in await git.dirty_paths() if not any(map(Path(p).is_relative_to, allowed))]
    if dirty:
        raise SetupError(
            f"The working tree has uncommitted changes: {listed(dirty, 5)}.",
            "Commit them, or put them aside with `git stash -u`, and try again.",
        )


async def prepare(
    git: Git,
    run_dir: RunDirectory,
    requirement_files: Sequence[str],
    set_up_destination: Callable[..., Awaitable[Conventions]],
) -> None:
    """Make the repository if there is none, and commit the run's inputs so that they cannot be lost."""
    paths = [path for path in _input_paths(run_dir, requirement_files) if (git.root / path).exists()]
    if _needs_git_init(git):
        paths = new_project_paths(git.root, requirement_files)
        await git.raw("init", "--quiet")
    conventions = await set_up_destination(inputs=paths)
    git, meta = Git(run_dir.landing_folder), f".boss/{run_dir.name}/.meta"
    if await git.nul_separated("ls-files", "-z", "--", meta):
        await git.raw("rm", "-r", "--cached", "--force", "--quiet", "--", meta)
        await conventions.commit(git, f"chore({run_dir.name}): stop tracking the run's state", ())
    if (
        paths := await git.nul_separated("ls-files", "-z", "-co", "--exclude-standard", "--", *paths)
        if paths
        else []
    ):
        await conventions.commit(git, f"chore({run_dir.name}): add the run's inputs", paths)
    if await git.resolve("HEAD") is None:
        subjects = await conventions.subjects(git, f"chore({run_dir.name}): start the project")
        await git.raw("commit", "--quiet", "--allow-empty", "-m", subjects[0])


async def commit_accepted_policy(run: Run) -> None:
    """An edit that `boss resume` accepted belongs to the delivery. Any other stays uncommitted."""
    edited = await run.destination_git.nul_separated(
        "ls-files", "-z", "-mo", "--exclude-standard", "--", *POLICY_PATHS
    )
    if edited and not policy.changes(run.journal, run.destination_git.root):
        await run.workspace.commit_external_edits(f"chore({run.directory.name}): change the policy", edited)


async def base_revision(run: Run, request: FeatureRequest) -> str | None:
    """The commit before the feature's code, kept across attempts. None if there was no earlier code."""
    if request.amends_product:
        run.journal.put(_BASE, await run.step("base", str, lambda: _base_of_change(run)))
    elif not run.journal.has(_BASE):
        code = [name for name in await run.git.files() if Path(name).parts[0] not in _SET_UP_FILES]
        has_code = any(Path(name).suffix not in ("", ".md", ".txt") for name in code)
        run.journal.put(
            _BASE, await run.git.head() if has_code and request.continue_from < QA_AND_RELEASE else ""
        )
    return run.journal.get(_BASE) or None


async def _base_of_change(run: Run) -> str:
    """HEAD; or where a change began that was built and never passed, so that its code is judged too."""
    git, folder = run.destination_git, f".boss/{run.directory.name}"
    app = lookup.of_feature(run.directory.project_root, run.directory.name)
    passed_commits = [await git.text("log", "-1", "--format=%H", "--", f"{folder}/{receipt.FILE_NAME}")]
    passed_commits += [release.commit for release in app.state().releases if release.number] if app else []
    log_since_passed = (
        "log",
        "--format=%H",
        "--ignore-missing",
        *(f"^{commit}" for commit in passed_commits if commit),
    )
    marks_story_done = ("--no-renames", "--diff-filter=AM", "-G^status: .?done")
    story_commits = await git.text(
        *log_since_passed, *marks_story_done, "HEAD", "--", f"{folder}/{specs.STORIES_FOLDER}"
    )
    change_start = story_commits and await git.text(
        *log_since_passed, "-1", story_commits.split()[-1], "--", f"{folder}/{ARCHIVE_FOLDER}"
    )
    return change_start or await git.head()


def _input_paths(run_dir: RunDirectory, requirement_files: Sequence[str]) -> list[str]:
    return [f".boss/{run_dir.name}", *POLICY_PATHS, *requirement_files]


def _needs_git_init(git: Git) -> bool:
    """An empty folder is a new project even inside another repository."""
    return not any(git.root.iterdir()) or not git.is_repository()
