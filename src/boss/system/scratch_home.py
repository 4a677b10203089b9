"""The scratch home folder of agent-written code: links to the user's toolchains and caches, and no more.

Each project has one, and it lasts, because virtual environments and build caches remember its path.
"""

import contextlib
import os
import sys
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from boss.system import worktrees
from boss.system.files import write_atomic

XDG_FOLDERS = {
    ".cache": "XDG_CACHE_HOME",
    ".config": "XDG_CONFIG_HOME",
    ".local/share": "XDG_DATA_HOME",
    ".local/state": "XDG_STATE_HOME",
}
_CACHE_FOLDER = "Library/Caches" if sys.platform == "darwin" else ".cache"
_CACHED = "pip go-build ms-playwright yarn pnpm pypoetry pipenv Cypress deno golangci-lint composer"
_CACHES = (
    *(f"{_CACHE_FOLDER}/{name}" for name in _CACHED.split()),
    *(".cache/uv", ".cache/node", ".cache/puppeteer", ".cache/huggingface/hub", ".cache/torch"),
    *(".local/share/uv/python", ".local/share/pnpm/store", "Library/pnpm/store", "go/pkg"),
    *(".npm", ".yarn/berry", ".bun/install/cache", ".cargo", ".m2", ".gradle", ".nuget"),
)
_TOOLS = """
    .pyenv .nvm .rustup .asdf .volta .rbenv .rvm .gem .sdkman .conda .rye .deno .bun/bin go/bin .cargo/bin
    .local/bin .local/lib Library/Python .local/share/mise .local/share/fnm .local/share/uv/tools
    .tool-versions .python-version .nvmrc .config/mise .local/state/mise .config/go/env
    .gitconfig .config/git/config .config/git/ignore .config/fontconfig .local/share/fonts .fonts
    .npmrc .yarnrc .yarnrc.yml .bunfig.toml .config/pnpm .pip .config/pip .config/uv .config/pypoetry
    .local/share/uv/credentials .condarc .bundle/config Library/Preferences/pnpm
""".split()  # noqa: SIM905
_MAC_SETTINGS = [f"Library/Application Support/{name}" for name in ("pip", "go/env", "pypoetry")]
_CACHE_VARIABLES = """
    UV_CACHE_DIR UV_PYTHON_INSTALL_DIR PIP_CACHE_DIR POETRY_CACHE_DIR npm_config_cache NPM_CONFIG_CACHE
    pnpm_config_store_dir npm_config_store_dir
    YARN_CACHE_FOLDER YARN_GLOBAL_FOLDER PNPM_HOME COREPACK_HOME GOCACHE GOMODCACHE
    CARGO_HOME CARGO_TARGET_DIR PLAYWRIGHT_BROWSERS_PATH CYPRESS_CACHE_FOLDER GRADLE_USER_HOME
""".split()  # noqa: SIM905
_CREDENTIALS = """
    .ssh .aws .azure .kube .docker .gnupg .oci .terraform.d .password-store .vault-token .netrc .pgpass
    .pg_service.conf .my.cnf .mylogin.cnf .git-credentials .pypirc .s3cfg .boto .env .fly .railway .wrangler
    .claude .claude.json .codex .gemini .local/share/opencode .local/share/keyrings
    .config/gh .config/glab-cli .config/hub .config/gcloud .config/doctl .config/op
    .config/stripe .config/netlify .config/opencode .config/git/credentials .config/google-chrome
    .config/chromium .mozilla .cache/huggingface/token .bash_history .zsh_history
    .local/share/com.vercel.cli .config/rclone .config/sops
    .bashrc .bash_profile .profile .zshrc .zshenv .zprofile .config/fish
""".split()  # noqa: SIM905


@dataclass(frozen=True)
class Home:
    folder: Path
    caches: list[Path]
    """Where installs write, outside the folder."""
    programs: list[Path]
    """Toolchains and their settings, which stay read-only even inside a cache."""


def credentials() -> list[Path]:
    return [user_path(name) for name in _CREDENTIALS]


def apps_folder() -> Path:
    """For releases and their data. It is not hidden, since Express serves no file below a `.folder`."""
    return Path(os.environ.get("BOSS_APPS_HOME") or Path.home() / "boss-apps").resolve()


def prepare(project: Path, named: Sequence[Path]) -> Home:
    """Bring the project's scratch home up to date. `named` are further paths that the config lets through."""
    folder = worktrees.all_folders().with_name("homes") / worktrees.outer_folder(project).name
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    caches = {name: _cache(name) for name in _CACHES}
    tools = {name: path for name in (*_TOOLS, *_MAC_SETTINGS) if os.path.exists(path := user_path(name))}  # noqa: PTH110
    own = {str(path.relative_to(Path.home())): path for path in named if Path.home() in path.parents}
    links = caches | tools | own
    _drop_links_but(folder, sorted(set(own) - {*caches, *tools}))
    for name, target in links.items():
        if not any(name.startswith(f"{other}/") for other in links):
            _link(folder / name, target)
    moved = [Path(value) for name in _CACHE_VARIABLES if (value := os.environ.get(name, "")).startswith("/")]
    moved += [Path(path, "pkg") for path in os.environ.get("GOPATH", "").split(os.pathsep)[:1] if path]
    for path in moved:
        with contextlib.suppress(OSError):  # the tool that needs it will say so
            path.mkdir(parents=True, exist_ok=True)
    return Home(folder, [*caches.values(), *moved], list(tools.values()))


def pnpm_variables(checkout: Path) -> dict[str, str]:
    """Where pnpm cannot link from its store it starts a new one, and it refuses another's node_modules."""
    if not (any(checkout.glob("pnpm-lock.yaml")) or any(checkout.glob("*/pnpm-lock.yaml"))):
        return {}
    usual = user_path("Library/pnpm" if sys.platform == "darwin" else ".local/share/pnpm")
    store = Path(os.environ.get("PNPM_HOME") or usual, "store")
    with contextlib.suppress(OSError):
        store.mkdir(parents=True, exist_ok=True)
    return dict.fromkeys(("npm_config_store_dir", "pnpm_config_store_dir"), str(store))  # before and since 11


def user_path(name: str) -> Path:
    """Where the user's own programs find `~/name`."""
    for usual, variable in XDG_FOLDERS.items():
        if name.startswith(f"{usual}/") and os.environ.get(variable):
            return Path(os.environ[variable], name.removeprefix(f"{usual}/"))
    return Path(os.path.expanduser(f"~/{name}"))  # noqa: PTH111 (a third of the time, and each command asks 200)


def _cache(name: str) -> Path:
    """The user's cache. If they have none, one that all projects share, in a folder of Boss's."""
    if os.access(own := user_path(name), os.W_OK):
        return own
    for shared in (user_path(".cache/boss"), worktrees.all_folders().with_name("caches")):
        with contextlib.suppress(OSError):
            (shared / name).mkdir(parents=True, exist_ok=True)
            break
    return shared / name


def _drop_links_but(folder: Path, named: list[str]) -> None:
    """Remove the links to what the config no longer names."""
    record = folder / ".boss-named"
    earlier = record.read_text().splitlines() if record.exists() else []
    if earlier != named:
        for name in set(earlier) - set(named):
            if (folder / name).is_symlink() and (folder / name).parent.resolve().is_relative_to(folder):
                (folder / name).unlink(missing_ok=True)
        write_atomic(record, "\n".join(named))


def _link(link: Path, target: Path) -> None:
    # What a command has put in the link's place stays, and commands that run side by side do no harm.
    with contextlib.suppress(OSError):
        if not os.path.lexists(link) or os.readlink(link) != str(target):  # noqa: PTH115
            link.parent.mkdir(parents=True, exist_ok=True)
            draft = link.with_name(uuid.uuid4().hex)
            draft.symlink_to(target)
            draft.replace(link)
