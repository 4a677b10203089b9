"""The Temporal server, as Boss asks things of it. Every failure to get an answer is `Unreachable`."""

import asyncio
import contextlib
import functools
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

import msgspec
from temporalio.api.enums.v1 import PendingActivityState, TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflow.v1 import PendingActivityInfo
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.client import Client, WorkflowExecutionStatus
from temporalio.common import WorkflowIDConflictPolicy
from temporalio.envconfig import ClientConfig
from temporalio.runtime import Runtime, TelemetryConfig
from temporalio.service import RPCError, RPCStatusCode

from boss.epic.cluster.messages import UNABLE, WORKFLOW, Heartbeat, Ticket, Unreachable, WorkerIdentity
from boss.errors import SetupError
from boss.system.secrets import mask

_ANSWER_S = 15
_FIX = (
    "Check --temporal, and TEMPORAL_NAMESPACE, TEMPORAL_API_KEY and TEMPORAL_TLS if it needs them. "
    "For a trial, start one with `temporal server start-dev`."
)


@dataclass(frozen=True)
class WorkflowStatus:
    state: Literal["unknown", "unseen", "queued", "claiming", "working", "completed", "withdrawn"]
    """`unknown`: to the server. `unseen`: by any worker. `claiming`: a worker is fetching the story."""
    heartbeat: Heartbeat | None = None
    attempt: int = 0
    fault: str = ""
    """Why the last worker gave it back, unless it has been claimed since."""


class TemporalServer:
    def __init__(self, address: str, namespace: str, task_queue: str, identity: str | None = None) -> None:
        """An empty namespace, and TLS and the API key, are as the SDK's environment and config file say."""
        try:
            self._settings = ClientConfig.load_client_connect_config()
        except (RuntimeError, OSError, ValueError) as error:
            raise SetupError(mask(f"Temporal's settings cannot be read: {error}")) from error
        self.address, self.task_queue, self._identity = address, task_queue, identity
        self.namespace = namespace or self._settings.get("namespace") or "default"
        self._settings.update({"target_host": address, "namespace": self.namespace})
        self._client: Client | None = None

    def __str__(self) -> str:
        return f"task queue {self.task_queue} in namespace {self.namespace} at {self.address}"

    @contextlib.asynccontextmanager
    async def asking(self) -> AsyncIterator[Client]:
        try:
            async with asyncio.timeout(_ANSWER_S):
                self._client = self._client or await Client.connect(
                    **self._settings, identity=self._identity, runtime=_quiet()
                )
                yield self._client
        except (RPCError, RuntimeError, ValueError, TimeoutError) as error:
            why = str(error) or f"no answer in {_ANSWER_S} seconds"
            raise Unreachable(
                mask(f"The Temporal server at {self.address} cannot be used: {why}"), _FIX
            ) from error

    async def workers(self) -> list[WorkerIdentity]:
        """Also those that are busy. The server lists one that was killed for some minutes more."""
        request = DescribeTaskQueueRequest(
            namespace=self.namespace,
            task_queue=TaskQueue(name=self.task_queue),
            task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_WORKFLOW,
        )
        async with self.asking() as client:
            queue = await client.workflow_service.describe_task_queue(request, retry=True)
        return [worker for poller in queue.pollers if (worker := WorkerIdentity.parse(poller.identity))]

    async def start(self, ticket: Ticket) -> None:
        async with self.asking() as client:
            await client.start_workflow(
                WORKFLOW,
                msgspec.to_builtins(ticket),
                id=ticket.workflow_id,
                task_queue=self.task_queue,
                id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
                task_timeout=timedelta(seconds=min(ticket.takeover_s, 10)),
            )

    async def status(self, ticket: Ticket) -> WorkflowStatus:
        async with self.asking() as client:
            with _unless_gone():
                found = await client.get_workflow_handle(ticket.workflow_id).describe()
                if found.status != WorkflowExecutionStatus.RUNNING:
                    return WorkflowStatus(
                        "completed" if found.status == WorkflowExecutionStatus.COMPLETED else "withdrawn"
                    )
                if not (activities := found.raw_description.pending_activities):
                    return WorkflowStatus("unseen")
                details = await client.data_converter.decode(activities[0].heartbeat_details.payloads)
                return _status_of(activities[0], msgspec.convert(details[0], Heartbeat) if details else None)
        return WorkflowStatus("unknown")

    async def result(self, ticket: Ticket) -> str:
        """Of a workflow that has completed."""
        async with self.asking() as client:
            return str(await client.get_workflow_handle(ticket.workflow_id).result())

    async def until_closed(self, ticket: Ticket) -> None:
        """Returns when the workflow ends, however it does, or when the server cannot say."""
        if self._client:
            with contextlib.suppress(Exception):
                await self._client.get_workflow_handle(ticket.workflow_id).result()

    async def cancel(self, ticket: Ticket) -> None:
        async with self.asking() as client:
            with _unless_gone():
                await client.get_workflow_handle(ticket.workflow_id).cancel()

    async def terminate(self, ticket: Ticket) -> None:
        async with self.asking() as client:
            with _unless_gone():
                await client.get_workflow_handle(ticket.workflow_id).terminate(reason="Withdrawn by Boss")


def _status_of(activity: PendingActivityInfo, heartbeat: Heartbeat | None) -> WorkflowStatus:
    is_taken = activity.state != PendingActivityState.PENDING_ACTIVITY_STATE_SCHEDULED
    if is_taken and heartbeat and heartbeat.saved and heartbeat.attempt == activity.attempt:
        return WorkflowStatus("working", heartbeat)
    failure = activity.last_failure
    fault = failure.message if failure.application_failure_info.type == UNABLE else ""
    return WorkflowStatus("claiming" if is_taken else "queued", heartbeat, activity.attempt, fault)


@functools.cache
def _quiet() -> Runtime:
    """The SDK would log each retry on stdout, in the middle of `--json`."""
    return Runtime(telemetry=TelemetryConfig(logging=None))


@contextlib.contextmanager
def _unless_gone() -> Iterator[None]:
    try:
        yield
    except RPCError as error:
        if error.status != RPCStatusCode.NOT_FOUND:
            raise
