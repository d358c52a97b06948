"""The properties of what follows a container group."""

from keylatch.core.wire import GateState, Properties, ResourceType, State


class WrittenGroup(Properties):
    group_id: str
    revision: str
    """Changes whenever the group is sent anew, which its id need not."""


class ContainerGroupTagsInputs(WrittenGroup):
    tags: dict[str, str]


class ContainerGroupTagsState(State):
    removals: int = 0
    """How many edits have taken a tag away. The provider sends the whole group for each."""


RUNNING_GATE = ResourceType("keylatch:azure:ContainersRunningGate", WrittenGroup, GateState)
CONTAINER_GROUP_TAGS = ResourceType(
    "keylatch:azure:ContainerGroupTags", ContainerGroupTagsInputs, ContainerGroupTagsState
)
