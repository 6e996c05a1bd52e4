"""The contract over standard input and output: JSON-RPC 2.0, one message per line."""

from typing import Final

MAX_LINE_BYTES: Final = 32 * 2**20

UNSUPPORTED: Final = -32601
"""JSON-RPC's "method not found"."""
REFUSED: Final = 1
BROKEN: Final = -32603
"""JSON-RPC's "internal error"."""
