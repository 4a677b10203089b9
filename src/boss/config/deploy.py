"""`[deploy]`: how the application is built and started. What is set here overrules DevOps."""

import re
from typing import Annotated, Literal

import msgspec

from boss.config.table import Seconds, Table
from boss.system.names import SAFE_NAME

MAIN_APP = "main"
Target = Literal["local", "command", "package"]
URL_PATH = re.compile(r"/[^\s\x00-\x1f\x7f]*")


class DeployConfig(Table, frozen=True):
    target: Target | None = None
    build: str = ""
    start: str = ""
    health: str = ""
    smoke: str = ""
    command: str = ""
    sample_data: str = ""
    port: Annotated[int, msgspec.Meta(ge=0, le=65535)] = 0
    timeout_s: Seconds = 60
    build_timeout_s: Seconds = 1800
    keep: Annotated[int, msgspec.Meta(ge=2)] = 5
    app: str = MAIN_APP
    apps: dict[str, "DeployConfig"] = {}

    def __post_init__(self) -> None:
        if not all(map(SAFE_NAME.fullmatch, [self.app, *self.apps])):
            raise ValueError("an app's name has lower-case letters, digits and inner hyphens")
        if self.health and not URL_PATH.fullmatch(self.health):
            raise ValueError('`health` is a path such as "/health", with no host and no spaces')
        if self.target == "command" and not self.command.strip():
            raise ValueError('the "command" target needs `command`, which deploys and prints the URL')
