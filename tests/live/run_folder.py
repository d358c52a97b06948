"""The folder of one live run: a copy of the project, its state, and its report.

The state has a backend of its own, so that no stack of the user's is in reach. It outlives the run, so that
a killed one can be cleaned up.
"""

import os
import secrets
from dataclasses import dataclass, replace
from pathlib import Path

from keylatch.cli.rehearsal.stack_copy import StackCopy
from keylatch.cli.stack_state import engine_for
from keylatch.core.errors import Refusal
from keylatch.stack.stack_file import read_config
from tests.support.engine import REPOSITORY, write_project

# The dev stack puts no secret in state.
_PASSPHRASE = "keylatch-live"


@dataclass(frozen=True)
class Pins:
    subscription: str
    account: str

    def as_config(self):
        return {"azure-native:subscriptionId": self.subscription, "aws:allowedAccountIds": [self.account]}


def dev_stack(settings):
    copy = StackCopy((REPOSITORY / "Pulumi.dev.yaml").read_bytes())
    copy.set(settings)
    return copy


class RunFolder:
    def __init__(self, path):
        self.path = Path(path).absolute()
        self.stack = self.path.name
        self.tag = f"platform/{self.stack}"
        # SES identities take no tags, so the name says whose this one is.
        self.mail_domain = f"{self.stack}.example.com"

    @classmethod
    def create(cls, parent, pins, settings):
        run = cls(parent / f"live-{secrets.token_hex(4)}")
        copy = dev_stack(settings | pins.as_config())
        feedback = copy.config["platform:mailFeedback"]
        feedback["bounces"]["domains"] = [run.mail_domain]
        copy.set({"platform:mailFeedback": feedback})
        try:
            (run.path / "state").mkdir(parents=True)
        except OSError as error:
            raise Refusal(f"Cannot write in {parent}: {error.strerror}. Name another folder.") from None
        write_project(run.path / "project", stack=run.stack, files={f"Pulumi.{run.stack}.yaml": copy.text()})
        return run

    @classmethod
    def reopen(cls, path, pins):
        run = cls(path)
        if not (run.stack.startswith("live-") and (run.path / "state").is_dir()):
            raise Refusal(
                f"{path} is not the folder of a live run. Name one such as live-runs/live-1a2b3c4d."
            )
        text = (run.path / "project" / f"Pulumi.{run.stack}.yaml").read_bytes()
        if any(StackCopy(text).config[key] != value for key, value in pins.as_config().items()):
            raise Refusal(
                f"{run.stack} ran in another subscription or account. Give the ones that it ran in."
            )
        return run

    @property
    def config(self):
        return read_config(self.path / "project", self.stack)

    def engine(self, project="project"):
        engine = engine_for(self.path / project, self.stack)
        own = {
            "PULUMI_BACKEND_URL": f"file://{self.path / 'state'}",
            "PULUMI_CONFIG_PASSPHRASE": _PASSPHRASE,
            "PULUMI_SKIP_CHECKPOINTS": "false",
        }
        return replace(engine, environment={**engine.environment, **own})


def is_sandboxed():
    from keylatch_sandbox.session import PASSPHRASE

    return os.environ.get("PULUMI_CONFIG_PASSPHRASE") == PASSPHRASE
