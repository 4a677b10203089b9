"""The product as QA gets it: started by Boss, twice, with scratch data."""

import contextlib
import dataclasses
import tempfile
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from boss.deploy import app_server, launch
from boss.deploy.launch import Launch
from boss.deploy.shell import LaunchFailed, Shell
from boss.deploy.targets import package
from boss.gates.app_checkout import app_checkout
from boss.pipeline.answers import DeployPlan
from boss.pipeline.feature import FeatureRun
from boss.state import handover
from boss.system.files import write_atomic


@dataclass
class AppsForQa:
    folder: Path
    """Temporary. It has `screenshots`, and `empty` and `sample` for the two copies' data, or `package`."""
    launch: Launch = field(default_factory=Launch)
    empty_url: str = ""
    sample_url: str = ""
    sign_in: str = ""
    """What the command for sample data printed."""
    packages: list[Path] = field(default_factory=list)
    problem: str = ""


@contextlib.asynccontextmanager
async def running_apps(feature: FeatureRun, deploy_plan: DeployPlan | None) -> AsyncIterator[AppsForQa]:
    """As much as can be started. The screenshots that the block saves are kept for the report."""
    async with contextlib.AsyncExitStack() as stack:
        temporary = tempfile.TemporaryDirectory(prefix="boss-qa-", ignore_cleanup_errors=True)
        apps = AppsForQa(Path(stack.enter_context(temporary)))
        for name in ("screenshots", "empty", "sample"):
            (apps.folder / name).mkdir()
        try:
            if deploy_plan:
                await _start(feature, deploy_plan, apps, stack)
        except LaunchFailed as failure:
            apps.problem = failure.message
        yield apps
        _copy_screenshots(apps.folder / "screenshots", handover.screenshots_folder(feature.run.journal))


async def _start(
    feature: FeatureRun, deploy_plan: DeployPlan, apps: AppsForQa, stack: contextlib.AsyncExitStack
) -> None:
    config, log = feature.run.config.deploy, apps.folder / "log"
    effective_launch = apps.launch = launch.with_config(deploy_plan.launch, config)
    if effective_launch.target != "package" and not effective_launch.start:
        return
    app_copy = await stack.enter_async_context(app_checkout(feature.gate_subject(), effective_launch))
    environment = app_copy.checkout.environment
    environment = dataclasses.replace(environment, writable=[*environment.writable, apps.folder])
    if effective_launch.target == "package":
        apps.packages, _ = await package.build_and_try(
            Shell(environment, config, log), effective_launch, apps.folder / "package"
        )
        return
    empty_variables, sample_variables = (
        app_copy.variables | {"DATA_DIR": str(apps.folder / name)} for name in ("empty", "sample")
    )
    apps.empty_url = (
        await stack.enter_async_context(
            app_server.run_temporarily(environment, effective_launch, config, empty_variables)
        )
    ).home_url
    if command := config.sample_data or deploy_plan.sample_data:
        sample_result = await Shell(environment, config, log, sample_variables).run("sample_data", command)
        apps.sign_in = sample_result.tail(1500)
        without_build = replace(effective_launch, build="")
        apps.sample_url = (
            await stack.enter_async_context(
                app_server.run_temporarily(environment, without_build, config, sample_variables)
            )
        ).home_url


def _copy_screenshots(source: Path, target: Path) -> None:
    for path in handover.pictures_in(source):
        write_atomic(target / path.name, path.read_bytes())
