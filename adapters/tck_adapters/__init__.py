"""The adapter contract of harness-tck: all that the author of an adapter imports."""

from tck_adapters.contract.adapter import (
    Adapter,
    Claim,
    Description,
    Opened,
    Restriction,
    Setup,
    Target,
)
from tck_adapters.contract.artifacts import Artifacts, Delivery, Missing, Receipt
from tck_adapters.contract.routes import HttpRoute, HttpRoutes
from tck_adapters.contract.routing import Advertisement, Route, Routing
from tck_adapters.contract.tools import (
    AskUser,
    Attempt,
    CallMcpTool,
    Delegate,
    Deliver,
    EditFile,
    Finish,
    ReadFile,
    RunCommand,
    ToolCall,
    Tools,
    WriteFile,
)
from tck_adapters.contract.turns import (
    Cancel,
    Event,
    ExecutionRecord,
    Progress,
    Reconcile,
    TurnRequest,
    Turns,
)
from tck_adapters.errors import Refused, Unsupported
from tck_adapters.inbox import Inbox
from tck_adapters.turnlog import LoggedTurns, TurnLog
from tck_adapters.workspace import WorkspaceArtifacts

__all__ = [
    "Adapter",
    "Advertisement",
    "Artifacts",
    "AskUser",
    "Attempt",
    "CallMcpTool",
    "Cancel",
    "Claim",
    "Delegate",
    "Deliver",
    "Delivery",
    "Description",
    "EditFile",
    "Event",
    "ExecutionRecord",
    "Finish",
    "HttpRoute",
    "HttpRoutes",
    "Inbox",
    "LoggedTurns",
    "Missing",
    "Opened",
    "Progress",
    "ReadFile",
    "Receipt",
    "Reconcile",
    "Refused",
    "Restriction",
    "Route",
    "Routing",
    "RunCommand",
    "Setup",
    "Target",
    "ToolCall",
    "Tools",
    "TurnLog",
    "TurnRequest",
    "Turns",
    "Unsupported",
    "WorkspaceArtifacts",
    "WriteFile",
]
