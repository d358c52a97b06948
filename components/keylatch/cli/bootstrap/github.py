"""What GitHub Actions says about a job in its OIDC token, and the environments that the workflows use."""

import re

from keylatch.core.errors import Refusal
from keylatch.core.names import shown

ISSUER = "https://token.actions.githubusercontent.com"
AWS_AUDIENCE = "sts.amazonaws.com"
_REPOSITORY = re.compile(r"[\w-]{1,39}(@\d+)?/[\w.-]{1,100}(?(1)@\d+)", re.ASCII)


def repository(typed: str) -> str:
    """As in tokens: `OWNER/NAME`, or `OWNER@ID/NAME@ID` if it was created or renamed since 15 July 2026."""
    text = typed.removeprefix("repo:").removeprefix("https://github.com/")
    text = text.removesuffix("/").removesuffix(".git")
    if not _REPOSITORY.fullmatch(text):
        # Not echoed if it is a URL, which may contain a token.
        subject = "This URL" if "://" in text else shown(typed)
        raise Refusal(f"{subject} is not a valid GitHub repository. Write OWNER/NAME, or OWNER@ID/NAME@ID.")
    return text


def without_ids(repository: str) -> str:
    return re.sub(r"@\d+", "", repository)


def subjects(repository: str, stack: str) -> dict[str, list[str]]:
    """What each identity trusts. Both clouds compare these exactly, letter case included."""
    return {
        role: [f"repo:{repository}:environment:{name}" for name in names]
        for role, names in environments(stack).items()
    }


def environments(stack: str) -> dict[str, tuple[str, ...]]:
    """By the identity that their jobs get. A branch or a pull request is never trusted as such."""
    return {"deployer": (stack,), "previewer": (f"{stack}-preview", f"{stack}-drift")}
