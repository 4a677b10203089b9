"""`latency`: the 99th percentile of the time that the app takes to answer."""

import math

from boss.deploy import probe
from boss.deploy.app_server import Server
from boss.gates.results import Check

LIMIT_S = 0.5
REQUESTS = 200
"""With fewer, the 99th percentile is just the slowest request."""
_WARM_UP = 3
_DEADLINE_S = 10
_RANK = math.ceil(0.99 * REQUESTS)


async def check(app: Server) -> Check:
    """The health path and the front page, each on its own so that neither hides the other."""
    urls = dict.fromkeys([app.health_url, *([app.home_url] if app.home.ok else [])])
    results = [await _measure(url) for url in urls]
    status_ok = all(passed for passed, _ in results)
    return Check("latency", "passed" if status_ok else "failed", " ".join(detail for _, detail in results))


async def _measure(url: str) -> tuple[bool, str]:
    path, times = "/" + url.split("/", 3)[-1], list[float]()
    async with probe.client_for(url) as client:
        for number in range(-_WARM_UP, REQUESTS):
            reply = await probe.get(client, url, _DEADLINE_S)
            if not reply.ok:
                return False, f"{path} gave {reply.summary} on request {number + _WARM_UP + 1}."
            times += [reply.seconds] if number >= 0 else []
            if (slow := sum(seconds >= LIMIT_S for seconds in times)) > REQUESTS - _RANK:
                return (
                    False,
                    f"{path} has a P99 of 500 ms or more: {slow} of {len(times)} requests took that long.",
                )
    return True, f"{path} has a P99 of {sorted(times)[_RANK - 1] * 1000:.0f} ms over {REQUESTS} requests."
