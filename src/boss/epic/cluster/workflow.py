"""A story's workflow. It is one activity and stays so: another shape would strand those in flight."""

from datetime import timedelta
from typing import Any

from temporalio import workflow
from temporalio.common import RetryPolicy

from boss.epic.cluster.messages import ACTIVITY, WORKFLOW

_LONGEST_ATTEMPT = timedelta(days=30)


@workflow.defn(name=WORKFLOW, sandboxed=False)
class StoryWorkflow:
    @workflow.run
    async def run(self, ticket: dict[str, Any]) -> str:
        """The story ref's last commit. A worker of any version may run this, so the ticket is untyped."""
        commit: str = await workflow.execute_activity(
            ACTIVITY,
            ticket,
            start_to_close_timeout=_LONGEST_ATTEMPT,
            heartbeat_timeout=timedelta(seconds=ticket["takeover_s"]),
            retry_policy=RetryPolicy(initial_interval=timedelta(seconds=1), backoff_coefficient=1),
            cancellation_type=workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
        )
        return commit
