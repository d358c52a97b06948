"""One resource's hold on a key, a secret or a certificate, during one operation."""

from dataclasses import dataclass
from typing import Generic

from keylatch.cloud.azure.vault_objects import Version
from keylatch.plugin.azure.object_versions import newest_marks
from keylatch.rules.ownership import Marks
from keylatch.rules.refusal import Refusal
from keylatch.rules.vault_access import ObjectKind
from keylatch.schema.vault_objects import ObjectInputsT, VaultObjectState


@dataclass(frozen=True)
class Claim(Generic[ObjectInputsT]):
    kind: ObjectKind
    inputs: ObjectInputsT
    stack: str
    instance: str
    recipe: str
    old_inputs: ObjectInputsT | None = None
    state: VaultObjectState | None = None
    """Both are None during a create."""

    @property
    def title(self) -> str:
        return f"the {self.kind.noun} {self.inputs.name}"

    @property
    def known(self) -> str | None:
        """The version in state."""
        return self.state.version if self.state else None

    def marks(self, versions: list[Version]) -> Marks:
        """What the object's tags should say, given what they say now."""
        found = newest_marks(versions)
        holders = found.instances if found and self.shares(found) else ()
        return Marks(self.stack, holders, self.recipe).joined_by(self.instance)

    def made_as_asked(self, versions: list[Version]) -> bool:
        """An object without marks is being adopted, and what it holds is kept."""
        marks = newest_marks(versions)
        return marks is None or marks.recipe == self.recipe

    def require_ours(self, versions: list[Version], state: str = "existing") -> None:
        inputs = self.inputs
        if versions[-1].managed:
            raise Refusal(
                f"A certificate in {inputs.vault_uri} occupies the name {inputs.name}. Choose another."
            )
        marks = newest_marks(versions)
        ours = self.shares(marks) if marks else any(each.version == self.known for each in versions)
        if not (ours or inputs.adopt):
            owner = f"belongs to the stack {marks.stack}" if marks else "was not made by this stack"
            raise Refusal(
                f"The {state} {self.kind.noun} {inputs.name} in {inputs.vault_uri} {owner}, "
                "and was left as it is. Set `adopt: true` to take it over, or choose another name."
            )

    def shares(self, marks: Marks) -> bool:
        return marks.stack == self.stack or self.instance in marks.instances
