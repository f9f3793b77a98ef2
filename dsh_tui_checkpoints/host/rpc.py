"""JSON-RPC 2.0, one message a line."""

import json
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from typing import IO, Any, get_type_hints

import msgspec

from dsh_tui_checkpoints.base.errors import CheckpointError, explain
from dsh_tui_checkpoints.host.protocol import Message, Notification

MAX_LINE = 16 << 20
PARSE_ERROR, INVALID_REQUEST, NO_SUCH_METHOD, INVALID_PARAMS, INTERNAL_ERROR = -32700, -32600, -32601, -32602, -32603
REFUSED = -32000

Handler = Callable[[Any], Message | Future[Any] | None]
"""Takes the parameters, of the type that it declares, and gives the result or a `Future` of it."""


def parameter_type(handler: Callable[[Any], object]) -> Any:
    return next(iter(get_type_hints(handler).values()))


class _Request(msgspec.Struct):
    """One line from the plugin. Without an id, it gets no reply."""

    method: str
    id: int | str | None = None
    params: Any = {}


class Connection:
    """Reads requests on one thread. Any thread may send."""

    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        self._incoming = incoming
        self._outgoing = outgoing
        self._mutex = threading.Lock()

    def _send(self, **message: object) -> None:
        line = json.dumps(msgspec.to_builtins({"jsonrpc": "2.0", **message})).encode() + b"\n"
        with self._mutex, suppress(OSError, ValueError):  # If the host has gone, the reading loop will notice.
            self._outgoing.write(line)
            self._outgoing.flush()

    def notify(self, notification: Notification) -> None:
        self._send(method=notification.method, params=notification)

    def _fail(self, id: object, number: int, message: str, **data: object) -> None:
        self._send(id=id, error={"code": number, "message": message, "data": data})

    def _lines(self) -> Iterator[bytes]:
        while line := self._incoming.readline(MAX_LINE):
            if len(line) < MAX_LINE or line.endswith(b"\n"):
                yield line
                continue
            while line and not line.endswith(b"\n"):
                line = self._incoming.readline(MAX_LINE)
            self._fail(None, INVALID_REQUEST, f"A message may be at most {MAX_LINE} bytes long.")

    def serve(self, handlers: dict[str, Handler]) -> None:
        """Answer until the host closes the connection."""
        kinds = {method: parameter_type(handler) for method, handler in handlers.items()}
        for line in filter(bytes.strip, self._lines()):
            try:
                # JavaScript can cut a string between the halves of a surrogate pair, which msgspec's parser rejects.
                request = msgspec.convert(json.loads(line), _Request)
            except (msgspec.ValidationError, UnicodeEncodeError) as error:
                self._fail(None, INVALID_REQUEST, str(error))
            except (ValueError, RecursionError) as error:
                self._fail(None, PARSE_ERROR, str(error))
            else:
                if request.method in handlers:
                    self._call(request, handlers[request.method], kinds[request.method])
                else:
                    self._fail(request.id, NO_SUCH_METHOD, f"There is no method {request.method[:80]}.")

    def _call(self, request: _Request, handler: Handler, kind: Any) -> None:
        try:
            params = msgspec.convert(request.params, kind)
        except (msgspec.ValidationError, UnicodeEncodeError) as error:
            self._fail(request.id, INVALID_PARAMS, str(error))
            return
        outcome: Future[object] = Future()
        try:
            result = handler(params)
        except Exception as error:
            outcome.set_exception(error)
        else:
            if isinstance(result, Future):
                outcome = result
            else:
                outcome.set_result(result)
        outcome.add_done_callback(lambda done: self._answer(request.id, done))

    def _answer(self, id: object, outcome: Future[object]) -> None:
        error = outcome.exception()
        if isinstance(error, CheckpointError):
            self._fail(id, REFUSED, str(error), code=error.code)
        elif error:
            self._fail(id, INTERNAL_ERROR, explain(error))
        elif id is not None:
            self._send(id=id, result=outcome.result())
