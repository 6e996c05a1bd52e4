"""JSON over HTTP, with failures sorted by whether the request may have taken effect."""

import functools
import ssl
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, Final, TypeVar
from urllib.parse import quote

import httpx
from pydantic import BaseModel, ValidationError

from tck_adapters.errors import AdapterError, Refused
from tck_adapters.inbox import CHUNK_BYTES

M = TypeVar("M", bound=BaseModel)

MAX_REPLY_BYTES: Final = 64 * 2**20
_TIMEOUT_S: Final = 30
_NEVER_SENT: Final = (httpx.ConnectError, httpx.ConnectTimeout, httpx.UnsupportedProtocol)


class Unanswered(AdapterError):
    """No usable answer came, and asking again may help."""

    def __init__(self, message: str, may_have_arrived: bool = True) -> None:
        super().__init__(message)
        self.may_have_arrived = may_have_arrived


class Rejected(Refused):
    """The remote answered that it will not do it."""

    def __init__(self, message: str, status: int, code: str | None) -> None:
        super().__init__(message)
        self.status = status
        self.code = code


class Anything(BaseModel):
    """A reply whose content does not matter."""


class Problem(BaseModel):
    code: str | None = None
    message: str = ""


class _Envelope(BaseModel):
    error: Problem


class Wire:
    def __init__(self, endpoint: str, key: str | None) -> None:
        self._endpoint = endpoint.rstrip("/")
        self._credentials = {"authorization": f"Bearer {key.strip()}"} if key else {}
        self._client = httpx.Client(verify=_certificates(), trust_env=False, timeout=_TIMEOUT_S)

    def close(self) -> None:
        self._client.close()

    def get(self, shape: type[M], path: str, **query: str | int) -> M:
        return self._call(shape, "GET", path, {}, params=query)

    def post(
        self, shape: type[M], path: str, body: object = None, key: str | None = None, **how: Any
    ) -> M:
        """`key` is the idempotency key."""
        headers = {"idempotency-key": quote(key)} if key else {}
        return self._call(shape, "POST", path, headers, json=body, **how)

    def download(self, path: str) -> Iterator[bytes]:
        return self._stream("GET", self._endpoint + path, headers=self._credentials)

    def follow_link(self, url: str) -> Iterator[bytes]:
        """Without the key, since the link leads to another host."""
        return self._stream("GET", url, follow_redirects=True)

    def _call(
        self, shape: type[M], method: str, path: str, headers: Mapping[str, str], **how: Any
    ) -> M:
        content = bytearray()
        url = self._endpoint + path
        for chunk in self._stream(method, url, headers={**self._credentials, **headers}, **how):
            content += chunk
            if len(content) > MAX_REPLY_BYTES:
                raise Unanswered(f"{method} {path}: the reply is over 64 MiB")
        try:
            return shape.model_validate_json(content)
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"])) or "the reply"
            raise Unanswered(f"{method} {path}: {where}: {first['msg']}") from error

    def _stream(self, method: str, url: str, **how: Any) -> Iterator[bytes]:
        # The query is left out of messages: that of a download link is a credential.
        what = f"{method} {url.removeprefix(self._endpoint).partition('?')[0]}"
        try:
            with self._client.stream(method, url, **how) as reply:
                if not reply.is_success:
                    raise _failure(what, reply)
                yield from reply.iter_bytes(CHUNK_BYTES)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            was_sent = not isinstance(error, (*_NEVER_SENT, httpx.InvalidURL))
            raise Unanswered(f"{what}: {type(error).__name__}: {error}", was_sent) from error


def path_of(template: str, *ids: str | None) -> str:
    """An id from a remote stays one segment, whatever it holds."""
    return template.format(*(quote(str(id), safe="").replace(".", "%2E") for id in ids))


def _failure(what: str, reply: httpx.Response) -> Exception:
    content = next(reply.iter_bytes(2**16), b"")
    problem = Problem(message=content.decode(errors="replace"))
    with suppress(ValidationError):
        problem = _Envelope.model_validate_json(content).error
    status = reply.status_code
    message = f"{what}: {status} {problem.code or reply.reason_phrase}: {problem.message[:500]}"
    if status >= 500 or status in (408, 429):
        return Unanswered(message, may_have_arrived=status != 429)
    return Rejected(message, status, problem.code)


@functools.cache
def _certificates() -> ssl.SSLContext:
    """Loading them costs more than a whole turn on loopback."""
    return httpx.create_ssl_context(trust_env=False)
