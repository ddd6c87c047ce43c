"""The exception for a call that failed."""

from __future__ import annotations


class Error(Exception):
    """`code` is a stable name such as "not_found". The text gives the cause and the cure."""

    def __init__(self, code: str, text: str) -> None:
        super().__init__(text)
        self.code = code

    def __reduce__(self) -> tuple[type[Error], tuple[str, str]]:
        return type(self), (self.code, str(self))
