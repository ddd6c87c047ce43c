"""Turns a caller's arguments into requests, or says which argument is wrong."""

from __future__ import annotations

import dataclasses
import itertools
import math
from typing import Any, Iterable

from .error import Error
from .schema import MESSAGES

MAX_BATCH = 128
MAX_TIMEOUT_MS = 2**32 - 1


@dataclasses.dataclass(frozen=True)
class Terms:
    """What the two ends of a handshake must agree on."""

    flow: str = "fsxy"
    service: str = "default"
    context: bytes | str = b""  # A str stands for its UTF-8.
    length: int = 32


def build(kind: str, /, **fields: Any) -> Any:
    """A Request without an id. `kind` names its body, such as "status". A field that is None keeps its default."""
    request = MESSAGES["isokex.Request"]
    body = request.DESCRIPTOR.fields_by_name.get(kind)
    if not body or not body.message_type:
        raise ValueError(f"isokex.proto has no request {kind!r}")
    _check_fields(body.message_type, fields)
    return request(**{kind: fields})


def _check_fields(descriptor: Any, fields: dict[str, Any]) -> None:
    """Tries the fields one by one, because protobuf's own errors do not say which field is at fault."""
    for name, value in fields.items():
        field = descriptor.fields_by_name.get(name)
        if not field:
            raise ValueError(f"{descriptor.name} has no field {name!r}; it has {list(descriptor.fields_by_name)}")
        if field.message_type and isinstance(value, dict):
            _check_fields(field.message_type, value)
            continue
        try:
            accepted = getattr(MESSAGES[descriptor.full_name](**{name: value}), name)
        except TypeError:
            wanted = field.message_type.name if field.message_type else _python_type(field)
            raise TypeError(f"{name} must be {wanted}, not {type(value).__name__}") from None
        except ValueError as error:
            raise ValueError(f"bad {name}: {error}") from None
        if isinstance(accepted, str) and "\0" in accepted:  # The daemon would hang up on every call in flight.
            raise Error("invalid", f"{name} must not contain a NUL")


def _python_type(field: Any) -> str:
    return {field.TYPE_STRING: "str", field.TYPE_BYTES: "bytes", field.TYPE_BOOL: "bool"}.get(field.type, "int")


def seconds(name: str, value: float | None) -> float:
    """Checks the length of time in the argument `name`. None means no limit."""
    if value is None:
        return math.inf
    try:
        valid = value >= 0
    except TypeError:
        raise TypeError(f"{name} must be a number of seconds, not {type(value).__name__}") from None
    if not valid:
        raise ValueError(f"{name} must be 0 or more seconds, not {value}")
    return float(value)


def milliseconds(name: str, value: float | None) -> int:
    """Rounds no short time down to 0, which would ask for the daemon's default."""
    if not value:
        return 0
    if seconds(name, value) == math.inf:
        raise ValueError(f"{name} must be finite")
    return max(round(value * 1000), 1)


def life_ms(ttl: float) -> int:
    """A life that has already run out, as `deadline - now` may give, asks for the shortest one."""
    return 1 if isinstance(ttl, (int, float)) and ttl < 0 else milliseconds("ttl", ttl)


def timeout_ms(timeout: float | None, share: float = 1) -> int:
    """That share of a call's timeout, for the daemon to keep to."""
    if timeout is None:
        return 0
    return milliseconds("timeout", min(seconds("timeout", timeout) * share, MAX_TIMEOUT_MS / 1000))


def batch_size(count: int) -> int:
    if not isinstance(count, int):
        raise TypeError(f"count must be int, not {type(count).__name__}")
    if count < 1:
        raise Error("invalid", f"a batch needs at least one key, not {count}")
    if count > MAX_BATCH:
        raise Error("limit", f"a batch has at most {MAX_BATCH} keys; split it into several calls")
    return count


def batch_ids(key_ids: Iterable[bytes]) -> list[bytes]:
    if isinstance(key_ids, (bytes, bytearray, str)):
        raise TypeError(f"key_ids must be a list of ids, not {type(key_ids).__name__}")
    ids = list(itertools.islice(key_ids, MAX_BATCH + 1))
    for position, key_id in enumerate(ids, 1):
        if not isinstance(key_id, bytes):
            raise TypeError(f"id {position} must be bytes, not {type(key_id).__name__}")
    batch_size(len(ids))
    return ids


def terms_fields(terms: Terms | None, **overrides: Any) -> dict[str, Any]:
    """The fields of the message Terms. Each override that is not None replaces that field of `terms`."""
    if not isinstance(terms, (Terms, type(None))):
        raise TypeError(f"terms must be isokex.Terms, not {type(terms).__name__}; or give its fields by keyword")
    fields = dataclasses.asdict(terms or Terms())
    fields.update((name, value) for name, value in overrides.items() if value is not None)

    flow = str(fields["flow"]).upper().replace("-", "_")
    if flow not in MESSAGES["isokex.Terms"].DESCRIPTOR.fields_by_name["flow"].enum_type.values_by_name:
        raise ValueError(f"flow must be fsxy, bcnp, optls or sigma-i, not {fields['flow']!r}")
    context = fields["context"]
    return fields | {"flow": flow, "context": context.encode() if isinstance(context, str) else context}
