"""Reading `.boss/config.toml`."""

import tomllib
from pathlib import Path

import msgspec

from boss.config.agent import AgentConfig
from boss.config.budget import BudgetConfig
from boss.config.build import BuildConfig
from boss.config.cluster import ClusterConfig
from boss.config.deploy import DeployConfig
from boss.config.epic import EpicConfig
from boss.config.gates import GatesConfig
from boss.config.git import GitConfig
from boss.config.notify import NotifyConfig
from boss.config.pipeline import PipelineConfig
from boss.config.table import Table
from boss.errors import SetupError
from boss.system.files import read_text

CONFIG_FILE = ".boss/config.toml"


class Config(Table, frozen=True):
    agent: AgentConfig = msgspec.field(default_factory=AgentConfig)
    budget: BudgetConfig = msgspec.field(default_factory=BudgetConfig)
    build: BuildConfig = msgspec.field(default_factory=BuildConfig)
    cluster: ClusterConfig = msgspec.field(default_factory=ClusterConfig)
    deploy: DeployConfig = msgspec.field(default_factory=DeployConfig)
    epic: EpicConfig = msgspec.field(default_factory=EpicConfig)
    gates: GatesConfig = msgspec.field(default_factory=GatesConfig)
    git: GitConfig = msgspec.field(default_factory=GitConfig)
    notify: NotifyConfig = msgspec.field(default_factory=NotifyConfig)
    pipeline: PipelineConfig = msgspec.field(default_factory=PipelineConfig)

    def for_app(self, name: str) -> "Config":
        """With `[deploy]` as it is for one of the repository's apps. With no name, for the usual one."""
        usual = self.deploy
        own = usual if name in ("", usual.app) else usual.apps.get(name, DeployConfig())
        deploy = msgspec.structs.replace(own, app=name or usual.app, apps={})
        return msgspec.structs.replace(self, deploy=deploy)


def parse_config(text: str) -> Config:
    try:
        return msgspec.convert(tomllib.loads(text), Config)
    except (tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        raise SetupError(
            f"{CONFIG_FILE}: {error}.", "Correct that line; docs/config.md lists the keys."
        ) from error


def load_config(root: Path) -> Config:
    path = root / CONFIG_FILE
    return parse_config(read_text(path) if path.exists() else "")
