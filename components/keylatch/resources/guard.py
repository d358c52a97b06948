"""The guard that refuses an edit which would replace something that holds keys or data."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass

import pulumi

from keylatch.resources.base import PluginResource, unprotected, waiting_for
from keylatch.resources.component import Component
from keylatch.resources.provider import KeylatchProvider
from keylatch.resources.review import current_review
from keylatch.rules.facts import NEW, edits
from keylatch.rules.ownership import digest
from keylatch.schema.guard import GUARD, GuardInputs


@dataclass(frozen=True)
class Forecast:
    """A fact about another resource, whose value is known too late: once that has been replaced."""

    value: pulumi.Input[str]
    expected: pulumi.Input[str]
    """Known before anything is written. `NEW` if this run makes the resource."""


Facts = Mapping[str, pulumi.Input[str] | Forecast]


class Guard:
    """Compares the facts that the program declares with those that the deployed thing was made with.

    A change of an `identifying` fact replaces `subject`, and needs `allow_replace`; `loss` is the sentence
    that says why. A `permanent` fact that is set can never change. `deployed_id` is None for a thing that
    does not exist, and then every edit passes. Give the thing `options()`, and pass it to `watch`.
    """

    def __init__(
        self,
        owner: Component,
        name: str,
        *,
        deployed_id: str | None,
        subject: str,
        loss: str = "",
        identifying: Facts | None = None,
        permanent: Facts | None = None,
        allow_replace: bool = False,
        provider: KeylatchProvider,
    ) -> None:
        self._owner, self._name, self._provider = owner, f"{name}/guard", provider
        self._subject, self._loss, self._allow_replace = subject, loss, allow_replace
        self._identifying, self._permanent = identifying or {}, permanent or {}
        self.deployed_id = deployed_id
        record = owner.deployed_child(self._name, GUARD.token) if deployed_id else None
        self._before = GuardInputs.model_validate(record.inputs) if record else None
        self._review = current_review()
        self._moved = asyncio.ensure_future(self._identifying_edits())
        self._objection = asyncio.ensure_future(self._judge())
        self._review.hear(self._objection)
        # A new thing must never exist without its record. An old one's changes only once the thing has, so
        # that an edit that the cloud rejects can be undone.
        self._ahead = [] if self._before else [self._record(owner.child())]
        self._passed = waiting_for(self._pass()) if self._before else pulumi.ResourceOptions()

    @property
    def identifying(self) -> dict[str, pulumi.Output[str]]:
        """As they are stored."""
        return {fact: _stored(value) for fact, value in self._identifying.items()}

    def options(
        self, *depends_on: pulumi.Resource, provider: KeylatchProvider | None = None
    ) -> pulumi.ResourceOptions:
        """The options of a child of the owner that must not be touched unless the edit passes."""
        return self._owner.child(*self._ahead, *depends_on, provider=provider).merge(self._passed)

    def new_one_first(self, name: pulumi.Input[str] | None) -> pulumi.ResourceOptions:
        """azure-native deletes first whatever it did not name. With another `name` there is no need to."""
        old_name = (self.deployed_id or "").rpartition("/")[2].lower()
        differs = isinstance(name, str) and old_name not in ("", name.lower())
        return pulumi.ResourceOptions(delete_before_replace=False if differs else None)

    def watch(self, guarded: pulumi.Resource) -> None:
        if self._before:
            self._record(self._owner.child().merge(waiting_for(guarded.urn.future())))

    def unless_replaced(self, value: str | None) -> pulumi.Output[str]:
        """For a `Forecast`: `value`, which is None if it is not deployed, or else `NEW`."""

        async def expected() -> str:
            return NEW if value is None or await self._moved else value.lower()

        return pulumi.Output.from_input(expected())

    def _record(self, options: pulumi.ResourceOptions) -> PluginResource:
        inputs = {
            "identifying": self.identifying,
            "permanent": {fact: _stored(value) for fact, value in self._permanent.items()},
        }
        options = unprotected(options).merge(pulumi.ResourceOptions(provider=self._provider))
        return PluginResource(GUARD, self._name, inputs, options)

    async def _identifying_edits(self) -> str:
        return edits(self._before.identifying, await _expected(self._identifying)) if self._before else ""

    async def _judge(self) -> str | None:
        if self._before is None:
            return None
        if moved := await self._moved:
            if self._allow_replace:
                return None
            return (
                f"This edit would replace {self._subject}, because {moved}. {self._loss} "
                "Undo the edit, or set `allowReplace: true` on it for one `up` if you mean it."
            )
        was_set = {fact: value for fact, value in self._before.permanent.items() if value}
        if fixed := edits(was_set, await _expected(self._permanent)):
            return f"This edit cannot be made to {self._subject}: {fixed}, which is permanent. Undo the edit."
        return None

    async def _pass(self) -> None:
        await self._review.cleared()
        if objection := await self._objection:
            raise pulumi.RunError(objection)
        if await self._moved:
            await self._review.passed(self._subject)


def _stored(fact: pulumi.Input[str] | Forecast) -> pulumi.Output[str]:
    return _plain(fact.value if isinstance(fact, Forecast) else fact)


async def _expected(facts: Facts) -> dict[str, str]:
    """Without what a preview does not know: an output that the program itself passed. `up` judges that."""
    values = {
        fact: await _plain(each.expected if isinstance(each, Forecast) else each).future()
        for fact, each in facts.items()
    }
    return {fact: value for fact, value in values.items() if value is not None}


def _plain(value: pulumi.Input[str]) -> pulumi.Output[str]:
    """A secret would be encrypted in state, and shown in a refusal. Its digest is neither."""
    output: pulumi.Output[str] = pulumi.Output.from_input(value)

    async def plain(text: str) -> str:
        return f"sha256:{digest(text)}" if await output.is_secret() else text

    return pulumi.Output.unsecret(output.apply(plain))
