"""The exception for a call that failed."""

from __future__ import annotations


class Error(Exception):
    """`code` is a stable name such as "not_found". The text gives the cause and the cure.

    If one id made a batch fail, `position` is its place among the ids, counted from 1. Otherwise it is 0.
    """

    def __init__(self, code: str, text: str, position: int = 0) -> None:
        super().__init__(text)
        self.code = code
        self.position = position

    def __reduce__(self) -> tuple[type[Error], tuple[str, str, int]]:
        return type(self), (self.code, str(self), self.position)
