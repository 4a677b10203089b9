"""A run's report as one HTML file that needs nothing else."""

import asyncio
import base64

from boss.state.run_dirs import RunDirectory
from boss.views import handover, pages, report, screenshot


def html(source: RunDirectory | report.Report) -> str:
    content, run_dir = report.read(source), source if isinstance(source, RunDirectory) else None
    taken = handover.screenshots(run_dir, content.run) if run_dir else []
    # QA's pictures show scratch data, where the running app would show its owner's.
    picture = None if taken or not run_dir else asyncio.run(screenshot.of_app(run_dir, content.run))
    return pages.render(
        "run.html",
        run=content.run,
        findings=content.findings,
        screenshot=picture and base64.b64encode(picture).decode(),
        screenshots=taken,
        links=None,
        documents=[],
        events=[],
        doing={},
    )
