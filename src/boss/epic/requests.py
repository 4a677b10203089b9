"""What `boss epic` and `boss retro` record, so that `boss resume` can carry on."""

import msgspec


class Cluster(msgspec.Struct, frozen=True):
    """Where the stories are built, if not on this machine."""

    address: str
    remote: str
    task_queue: str
    namespace: str = ""


class EpicRequest(msgspec.Struct, frozen=True, tag="epic"):
    folder: str
    jobs: int = 1
    only: str | None = None
    cluster: Cluster | None = None
    tracker: str = ""
    """The team's file that the folder was made from, if any."""


class RetroRequest(msgspec.Struct, frozen=True, tag="retro"):
    folder: str
