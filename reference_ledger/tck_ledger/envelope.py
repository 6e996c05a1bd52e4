"""The envelope: the JSON object with which an executor's output must end."""

import json
import re
from collections import Counter
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from tck_ledger.errors import InvalidError

INSTRUCTIONS = (
    "End your reply with one JSON object that starts on a line of its own: "
    '{"status": "done", "summary": "one or two sentences", "result": <any JSON>}. '
    'If you could not do it, give the status "failed" and say why in the summary.'
)

_OPENING = re.compile(r"^[ \t]*(?=\{)", re.MULTILINE)
_MAX_FALSE_STARTS = 200


class EnvelopeError(InvalidError):
    """The output has no envelope, or a malformed one."""


class Envelope(BaseModel):
    model_config = ConfigDict(frozen=True, strict=True)

    status: Literal["done", "failed"]
    summary: str | None = None
    result: Any = None


def read_envelope(output: str) -> Envelope:
    """Prose or logs may come before the envelope, and a code fence may surround it."""
    text = output.removeprefix("\ufeff").rstrip().removesuffix("```").rstrip()
    try:
        return Envelope.model_validate(_final_object(text))
    except ValidationError as error:
        raise EnvelopeError(f"the envelope is malformed: {first_problem(error)}") from error
    except (ValueError, RecursionError) as error:
        raise EnvelopeError(f"the envelope is malformed: {error}") from error


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    found = "" if problem["type"] == "missing" else f" (found {problem['input']!r:.80})"
    return f"{'.'.join(map(str, problem['loc'])) or 'the top level'}: {problem['msg']}{found}"


def _no_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(members := dict(pairs)) < len(pairs):
        raise ValueError(
            f"{Counter(key for key, _ in pairs).most_common(1)[0][0]!r} is given twice"
        )
    return members


def _no_constants(name: str) -> None:
    raise ValueError(f"{name} is not JSON")


STRICT_JSON = json.JSONDecoder(object_pairs_hook=_no_repeats, parse_constant=_no_constants)


def _final_object(text: str) -> object:
    # Scanning forwards, an object inside a cut-off envelope is never taken for the envelope.
    position = 0
    broken: list[ValueError] = []
    while len(broken) < _MAX_FALSE_STARTS and (opening := _OPENING.search(text, position)):
        try:
            _, position = json.JSONDecoder().raw_decode(text, opening.end())
        except json.JSONDecodeError as error:
            broken.append(error)
            # Whatever is indented below a broken object is still a part of it.
            position = (
                len(text) if (n := text.find("\n{", max(error.pos - 1, opening.end()))) < 0 else n
            )
            continue
        if position == len(text):
            return STRICT_JSON.decode(text[opening.end() :])
    if broken:
        raise broken[-1]
    raise EnvelopeError("the envelope is missing: the output does not end with a JSON object")
