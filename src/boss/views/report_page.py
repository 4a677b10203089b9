"""A run's report as one HTML file that needs nothing else."""

import asyncio
import base64

from boss.state.places import Place
from boss.views import handover, pages, report, screenshot


def html(source: Place | report.Report) -> str:
    content, place = report.read(source), source if isinstance(source, Place) else None
    taken = handover.screenshots(place, content.run) if place else []
    # QA's pictures show scratch data, where the running app would show its owner's.
    picture = None if taken or not place else asyncio.run(screenshot.of_app(place, content.run))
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
