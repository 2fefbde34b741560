"""How much one visitor may keep on the server. Past that, their oldest files go early."""

import ipaddress
import json
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from gradio.context import LocalContext
from starlette.datastructures import Headers
from starlette.formparsers import MultiPartException
from starlette.middleware import Middleware
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from uavdemo.ui.settings import ELSEWHERE, Limits

_BLOCK = 4096  # the least that a file takes


class Ledger:
    """Each visitor's folders in the storage, oldest first. Visitors who send one file share it."""

    def __init__(self, most_bytes: int) -> None:
        self._most_bytes, self._worker = most_bytes, ThreadPoolExecutor(1, "quota")
        self._folders: dict[str, dict[Path, None]] = defaultdict(dict)

    def add(self, visitor: str, folders: Iterable[Path]) -> Future[None]:
        """In the background: note new folders, and remove older ones until all have room."""
        return self._worker.submit(self._add, visitor, dict.fromkeys(folders))

    def _add(self, visitor: str, new: dict[Path, None]) -> None:
        if visitor not in self._folders:
            for other, folders in list(self._folders.items()):
                if not any(map(Path.exists, folders)):  # all have expired
                    del self._folders[other]
        older = {each: None for each in self._folders[visitor] if each not in new}
        self._folders[visitor] = older | new
        # Results grow after their folder is made, so the sizes are not kept.
        sizes = {folder: _size(folder) for folder in self._folders[visitor]}
        total = sum(sizes.values())
        for folder in older:
            if total > self._most_bytes or not folder.exists():
                total -= sizes[folder]
                self._remove(visitor, folder)

    def _remove(self, visitor: str, folder: Path) -> None:
        del self._folders[visitor][folder]
        if not any(folder in each for each in self._folders.values()):
            shutil.rmtree(folder, ignore_errors=True)


_ledger: Ledger | None = None


def note_result(folder: Path) -> None:
    """Count a new folder against the visitor whose request makes it."""
    request = LocalContext.request.get(None)
    if _ledger and request and request.request:
        _ledger.add(address_of(request.request.scope), [folder])


def launch_options(limits: Limits) -> dict[str, Any]:
    quota = [Middleware(UploadQuota, limits.visitor_bytes)] if limits.visitor_bytes else []
    return {"max_file_size": f"{limits.upload_megabytes}mb", "app_kwargs": {"middleware": quota}}


class UploadQuota:
    """Middleware for a hosted app. An upload is judged by its header, before it is read."""

    def __init__(self, app: ASGIApp, most_bytes: int) -> None:
        global _ledger
        self._app, self._most = app, most_bytes // 2  # the rest is for its results
        self._ledger = _ledger = Ledger(most_bytes)
        self._coming: Counter[str] = Counter()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not scope["path"].endswith("/upload"):
            return await self._app(scope, receive, send)
        visitor = address_of(scope)
        size = int(Headers(scope=scope).get("content-length", self._most // 2))
        received = 0
        if self._coming[visitor] + size > self._most:
            text = f"The limit here is {self._most / 1e6:,.0f} MB at a time. {ELSEWHERE}"
            return await PlainTextResponse(text, 413)(scope, receive, send)

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > size or message["type"] == "http.disconnect":
                # After any other error Gradio keeps the part that it has, and nobody owns that.
                raise MultiPartException("The upload is too large, or was broken off.")
            return message

        async def noted(message: Message) -> None:
            with suppress(KeyError, ValueError):  # Gradio answers with the stored files' paths
                self._ledger.add(visitor, [Path(path).parent for path in _listed(message["body"])])
            await send(message)

        self._coming[visitor] += size
        try:
            await self._app(scope, counted, noted)
        finally:
            self._coming -= Counter({visitor: size})


def address_of(scope: Scope) -> str:
    """An upload names no session. The nearest public address is one that a visitor cannot forge."""
    forwarded = ",".join(Headers(scope=scope).getlist("x-forwarded-for")).split(",")
    hops = [hop.strip() for hop in [*forwarded, *(scope.get("client") or ())[:1]] if hop.strip()]
    for hop in reversed(hops):
        with suppress(ValueError):
            if ipaddress.ip_address(hop).is_global:
                return hop
    return hops[-1] if hops else ""


def _listed(answer: bytes) -> list[str]:
    paths = json.loads(answer)
    return paths if isinstance(paths, list) else []


def _size(folder: Path) -> int:
    try:
        return sum(max(path.lstat().st_size, _BLOCK) for path in folder.rglob("*"))
    except OSError:  # it is being moved or removed
        return 0
