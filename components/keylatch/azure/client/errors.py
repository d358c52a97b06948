"""Azure's errors, reduced to what decides whether to try again."""

import re
from dataclasses import dataclass

from azure.core.exceptions import HttpResponseError

_LONGEST_MESSAGE = 400


@dataclass(frozen=True)
class Rejection:
    status: int
    code: str
    """The innermost code: Key Vault's outer one is only ever `Forbidden` or `Conflict`."""
    message: str
    retry_after: float

    @classmethod
    def of(cls, error: HttpResponseError) -> "Rejection":
        headers = getattr(error.response, "headers", {})
        retry_after = headers.get("Retry-After", "")
        code, message = str(error.reason), ""
        if error.error is not None:
            inner = {name.lower(): value for name, value in (error.error.innererror or {}).items()}
            code, message = inner.get("code") or error.error.code or code, error.error.message or ""
        return cls(
            error.status_code or 0,
            code,
            one_line(message),
            float(retry_after) if retry_after.isdigit() else 0.0,
        )

    def __str__(self) -> str:
        return f"{self.status} {self.code}" + (f" ({self.message.rstrip('.')})" if self.message else "")


def one_line(text: str) -> str:
    return " ".join(text.split())[:_LONGEST_MESSAGE]


def connection_problem(error: Exception) -> str:
    """The cause, without the layers of wrapping and the object addresses that urllib3 puts around it."""
    text = str(error)
    if re.search(r"no such host|Failed to resolve|Name or service not known|nodename nor servname", text):
        return "the name does not resolve (no such host)"
    if "timed out" in text:
        return "the connection timed out"
    cause = re.search(r"Caused by (.*)", text)
    return f"the connection failed ({one_line(re.sub(r'<[^>]*>[:,]? ?', '', cause[1] if cause else text))})"
