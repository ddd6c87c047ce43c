"""Many requests on one connection: their ids, the daemon's limits, and who gets which response. It does no I/O."""

from __future__ import annotations

import collections
import itertools
import math
from typing import Any, Callable

from .error import Error
from .requests import build
from .schema import HEADER_SIZE, MAX_FRAME, body_size, enum_name, frame, parse_response

STREAMING_REQUESTS = ("watch", "watch_grant")
ALWAYS_ALLOWED_FRAME = 1024  # No daemon's max-frame is lower.


class Call:
    """A request, and the answers to it that its caller has not yet taken. Each is a Response or an Error."""

    def __init__(self, request: Any, request_id: int) -> None:
        self.id = request.id = request_id
        self.kind: str = request.WhichOneof("body")
        self.body: bytes = request.SerializeToString()
        self.answers: collections.deque[Any] = collections.deque()
        self.on_answer: Callable[[], None] = lambda: None
        self.abandoned = False

    def deliver(self, answer: Any) -> None:
        self.answers.append(answer)
        self.on_answer()


class Multiplexer:
    """Its owner writes `output` to the daemon, and passes what it reads to feed()."""

    def __init__(self) -> None:
        self.output = bytearray()
        self.failure: Error | None = None
        self._input = bytearray()
        self._ids = itertools.count(1)
        self._held: collections.OrderedDict[int, Call] = collections.OrderedDict()  # Not sent, for want of room.
        self._unanswered: dict[int, Call] = {}
        self._streams: dict[int, Call] = {}  # Watches that the daemon has accepted.
        self._hello: Call | None = None  # Sent only once a request needs to know the limits.
        self._limits: Any = None

    def submit(self, request: Any) -> Call:
        call = Call(request, next(self._ids))
        if self.failure:
            call.deliver(self.failure)
        else:
            self._held[call.id] = call
            self._send_held()
        return call

    def tell(self, request: Any) -> Call:
        """Sends a request ahead of the held ones. It must be one that the daemon serves even at its limit."""
        call = Call(request, next(self._ids))
        self._send(call)
        return call

    def abandon(self, call: Call) -> None:
        """Ends the watch or the handshake that `call` began, now or when the daemon answers."""
        call.abandoned = True
        self._held.pop(call.id, None)
        if self._streams.pop(call.id, None):
            self.tell(build("unwatch", watch=call.id))
            self._send_held()
        while call.answers:
            answer = call.answers.popleft()
            if not isinstance(answer, Error) and answer.step.handle:
                self.tell(build("cancel", handle=answer.step.handle))
        call.deliver(Error("cancelled", "the call was cancelled"))

    def feed(self, data: bytes) -> None:
        """Raises Error if the connection cannot go on."""
        self._input += data
        while len(self._input) >= HEADER_SIZE:
            end = HEADER_SIZE + body_size(self._input[:HEADER_SIZE])
            if len(self._input) < end:
                break
            response = parse_response(bytes(self._input[HEADER_SIZE:end]))
            del self._input[:end]
            self._dispatch(response)
        self._send_held()

    def fail(self, error: Error) -> None:
        """Ends every call with `error`, and every later one too."""
        self.failure = error
        for calls in self._unanswered, self._streams, self._held:
            while calls:
                calls.popitem()[1].deliver(error)

    def _dispatch(self, response: Any) -> None:
        error = None
        if response.HasField("error"):
            refusal = response.error
            error = Error(enum_name(refusal, "code", "internal"), refusal.message, refusal.position)
        if response.id == 0 or not response.WhichOneof("body"):
            raise error or Error("protocol", "the daemon's answer does not fit the request")

        call = self._unanswered.pop(response.id, None) or self._streams.pop(response.id, None)
        if not call:
            if response.HasField("event") or response.HasField("grant") or error:
                return  # It crossed our `unwatch`.
            raise Error("protocol", "the daemon answered a request that is not in flight")
        if call is self._hello:
            self._limits = response.hello
        if call.kind in STREAMING_REQUESTS and not error and enum_name(response.event, "kind") != "revoked":
            self._streams[call.id] = call
        call.deliver(error or response)
        if call.abandoned:
            self.abandon(call)

    def _send_held(self) -> None:
        while self._held and self._may_send(next(iter(self._held.values()))):
            _, call = self._held.popitem(last=False)
            max_frame = self._limits and self._limits.max_frame or MAX_FRAME
            if len(call.body) <= max_frame:
                self._send(call)
            else:
                call.deliver(Error("limit", f"the request is larger than the daemon's limit of {max_frame} bytes"))
        if self._held and not self._hello:
            self._hello = self.tell(build("hello", version=1))

    def _may_send(self, call: Call) -> bool:
        if self._limits is None:
            return not self._unanswered and not self._streams and len(call.body) <= ALWAYS_ALLOWED_FRAME
        counted = len(self._unanswered) + (0 if self._limits.watches_are_extra else len(self._streams))
        # If watches alone fill the limit, no answer will ever make room, so the daemon must serve or refuse the call.
        return counted < (self._limits.max_in_flight or math.inf) or not self._unanswered

    def _send(self, call: Call) -> None:
        self._unanswered[call.id] = call
        self.output += frame(call.body)
