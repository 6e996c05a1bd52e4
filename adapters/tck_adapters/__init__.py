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
from tck_adapters.contract.routes import HttpRoute, HttpRoutes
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
from tck_adapters.turnlog import LoggedTurns, TurnLog

__all__ = [
    "Adapter",
    "AskUser",
    "Attempt",
    "CallMcpTool",
    "Cancel",
    "Claim",
    "Delegate",
    "Deliver",
    "Description",
    "EditFile",
    "Event",
    "ExecutionRecord",
    "Finish",
    "HttpRoute",
    "HttpRoutes",
    "LoggedTurns",
    "Opened",
    "Progress",
    "ReadFile",
    "Reconcile",
    "Refused",
    "Restriction",
    "RunCommand",
    "Setup",
    "Target",
    "ToolCall",
    "Tools",
    "TurnLog",
    "TurnRequest",
    "Turns",
    "Unsupported",
    "WriteFile",
]
