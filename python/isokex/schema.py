"""The messages of isokex.proto, and the frames that carry them."""

from __future__ import annotations

import importlib.resources
from typing import Any

# Debian packages no type stubs for protobuf.
from google.protobuf import descriptor_pb2, message, message_factory  # type: ignore[import]

from .error import Error

HEADER_SIZE = 4
MAX_FRAME = 65536

_SCHEMA = descriptor_pb2.FileDescriptorSet.FromString(
    importlib.resources.files(__name__.rpartition(".")[0]).joinpath("isokex.desc").read_bytes())
MESSAGES: dict[str, Any] = message_factory.GetMessages(list(_SCHEMA.file))


def enum_name(body: Any, field: str, unknown: str = "unknown") -> str:
    value = body.DESCRIPTOR.fields_by_name[field].enum_type.values_by_number.get(getattr(body, field))
    return str(value.name).lower() if value and not value.name.startswith("UNKNOWN") else unknown


def frame(body: bytes) -> bytes:
    return len(body).to_bytes(HEADER_SIZE, "big") + body


def body_size(header: bytes) -> int:
    size = int.from_bytes(header, "big")
    if not 0 < size <= MAX_FRAME:
        raise Error("protocol", f"the other side announced {size} bytes, so it does not speak isokex")
    return size


def parse_response(body: bytes) -> Any:
    try:
        return MESSAGES["isokex.Response"].FromString(body)
    except message.DecodeError as error:
        raise Error("protocol", "the daemon's answer is malformed") from error
