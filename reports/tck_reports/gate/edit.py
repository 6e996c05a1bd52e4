"""Write known failures and the pin into `harness-tck.toml`, and leave the rest of it as it is."""

import codecs
import re
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Final

import tomlkit
from tomlkit.exceptions import TOMLKitError

from tck_reports.files import write_atomically
from tck_reports.gate.policy import KnownFailure, Policy, read_policy
from tck_reports.text import UNSAFE
from tck_reports.tomlfile import ConfigError, read_text

# tomlkit files a comment under the table above it, and regroups tables that lie apart. So the
# file is cut at its headers, and tomlkit edits one table's body at a time.
_HEADER: Final = re.compile(r"^([ \t]*\[\[?[^\[\]\n=,]+\]\]?[ \t]*(?:#.*)?\n)", re.MULTILINE)
_KNOWN: Final = "[[policy.known_failures]]"
_PINNED: Final = "[policy.pinned]"


def write_known_failures(
    path: Path, kept: Sequence[KnownFailure | None], added: Sequence[KnownFailure]
) -> None:
    """`kept` has an item for each entry in the file: its new content, or None to remove it."""
    file = _File(path, _KNOWN)
    if len(file.headers) != len(kept):
        raise file.refusal()
    for header, entry in zip(file.headers, kept, strict=True):
        if entry is None:
            file.remove(header)
        else:
            file.update(header, entry.model_dump(exclude_none=True))
    for entry in added:
        file.append(entry.model_dump(exclude_none=True))
    file.save("known_failures", (*filter(None, kept), *added))


def write_pin(path: Path, revisions: Mapping[str, int]) -> None:
    file = _File(path, _PINNED)
    if file.headers:
        file.update(file.headers[0], revisions)
    else:
        file.append(revisions)
    file.save("pinned", dict(revisions))


class _File:
    """A configuration as a list of headers and bodies, in which one kind of table is edited."""

    def __init__(self, path: Path, header: str) -> None:
        self.path, self.header = path, header
        self.original = read_text(path) if path.exists() else ""
        self.policy = read_policy(path) if path.exists() else Policy()
        text = self.original.replace("\r\n", "\n")
        self.parts = _HEADER.split(text if text.endswith("\n") or not text else f"{text}\n")
        self.headers = [
            index
            for index in range(1, len(self.parts), 2)
            if re.sub(r"""#.*|[\s"']""", "", self.parts[index]) == header
        ]

    def update(self, header: int, values: Mapping[str, Any]) -> None:
        body = self._body(header)
        present = dict(_flat(body))
        for key in present.keys() - values.keys():
            table, name = present[key]
            del table[name]
        for key, value in values.items():
            if key in present and str(present[key][0][present[key][1]]).strip() != str(value):
                present[key][0][present[key][1]] = value
        new = _lines({key: value for key, value in values.items() if key not in present})
        lines = body.as_string().splitlines(keepends=True)
        end = len(lines)
        while end and lines[end - 1].lstrip()[:1] in ("", "#"):  # these belong to what follows
            end -= 1
        self.parts[header + 1] = "".join([*lines[:end], new, *lines[end:]])

    def remove(self, header: int) -> None:
        """Comments on lines of their own stay, as they may speak of the next table."""
        body = self._body(header)
        for key in list(body):
            del body[key]
        self.parts[header : header + 2] = ["", body.as_string().lstrip("\n")]

    def append(self, values: Mapping[str, Any]) -> None:
        text = "".join(self.parts)
        gap = "\n" if text and not text.endswith("\n\n") else ""
        self.parts.append(f"{gap}{self.header}\n{_lines(values)}")

    def save(self, key: str, value: object) -> None:
        """Write the file, if it reads back as the old one with only `policy.<key>` changed."""
        text = "".join(self.parts)
        try:
            before, after = tomllib.loads(self.original), tomllib.loads(text)
            policy = Policy.model_validate(after.pop("policy", {}))
        except ValueError as error:
            raise self.refusal() from error
        before.pop("policy", None)
        if before != after or policy != self.policy.model_copy(update={key: value}):
            raise self.refusal()
        if policy == self.policy:
            return
        if "\r\n" in self.original:
            text = text.replace("\n", "\r\n")
        had_bom = self.path.exists() and self.path.read_bytes().startswith(codecs.BOM_UTF8)
        write_atomically(self.path, f"\ufeff{text}" if had_bom else text)

    def refusal(self) -> ConfigError:
        return ConfigError(
            f"{self.path}: was left as it is, because it cannot be updated safely. Write the "
            f"entries under {self.header} headers, not inline, and start no line of a "
            "multi-line string in them with '['."
        )

    def _body(self, header: int) -> tomlkit.TOMLDocument:
        try:
            return tomlkit.parse(self.parts[header + 1])
        except TOMLKitError as error:
            raise self.refusal() from error


def _lines(values: Mapping[str, Any]) -> str:
    return UNSAFE.sub(lambda match: rf"\u{ord(match[0]):04x}", tomlkit.dumps(values))


def _flat(table: Any, prefix: str = "") -> list[tuple[str, tuple[Any, str]]]:
    """Each dotted key, with the table that holds it and its name there."""
    found: list[tuple[str, tuple[Any, str]]] = []
    for name, value in table.items():
        is_table = isinstance(value, dict)
        found += _flat(value, f"{prefix}{name}.") if is_table else [(prefix + name, (table, name))]
    return found
