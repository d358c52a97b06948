"""What GitHub Actions says about a job in its OIDC token, and the environments that the workflows use."""

import re
from dataclasses import dataclass

from keylatch.core.errors import Refusal
from keylatch.core.names import shown

ISSUER = "https://token.actions.githubusercontent.com"
AWS_AUDIENCE = "sts.amazonaws.com"

_REPOSITORY = re.compile(r"[\w-]{1,39}(@\d+)?/[\w.-]{1,100}(?(1)@\d+)", re.ASCII)


@dataclass(frozen=True)
class Repository:
    in_tokens: str
    """`OWNER/NAME`, or `OWNER@ID/NAME@ID` for one that was created or renamed since 15 July 2026."""

    @classmethod
    def parse(cls, typed: str) -> "Repository":
        text = (
            typed.removeprefix("repo:")
            .removeprefix("https://github.com/")
            .removesuffix("/")
            .removesuffix(".git")
        )
        if not _REPOSITORY.fullmatch(text):
            # Not echoed if it is a URL, which may contain a token.
            subject = "This URL" if "://" in text else shown(typed)
            raise Refusal(
                f"{subject} is not a valid GitHub repository. Write OWNER/NAME, or OWNER@ID/NAME@ID."
            )
        return cls(text)

    @property
    def name(self) -> str:
        return re.sub(r"@\d+", "", self.in_tokens)

    def subject(self, environment: str) -> str:
        return f"repo:{self.in_tokens}:environment:{environment}"


def environments(stack: str) -> dict[str, tuple[str, ...]]:
    """By the identity that their jobs get. A branch or a pull request is never trusted as such."""
    return {"deployer": (stack,), "previewer": (f"{stack}-preview", f"{stack}-drift")}
