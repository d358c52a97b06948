"""Resource groups, workspaces, registries and features."""

from keylatch import azure
from tests.support.bad_inputs import Bad

ROWS = {
    "a retention of one day": Bad(
        {"logWorkspaces": {"logs": {"retentionDays": 1}}},
        "logs.retentionDays\n    1 is not allowed. It must be greater than or equal to 30.",
        lambda group: azure.LogWorkspace("logs", resource_group=group, retention_days=1),
        "LogWorkspace 'logs': retention_days: 1 is not allowed. It must be greater than or equal to 30.",
    ),
    "a misspelt key": Bad(
        {"logWorkspaces": {"logs": {"retentionDayz": 90}}},
        "There is no such key. Did you mean 'retentionDays'?",
        lambda group: azure.LogWorkspaceArgs(resource_group=group, retention_dayz=90),
        "retention_dayz: There is no such argument. Did you mean 'retention_days'?",
    ),
    "a slash in a tag": Bad(
        {"logWorkspaces": {"logs": {"tags": {"a/b": "c"}}}},
        "'a/b' is not a valid tag name",
        lambda group: azure.LogWorkspace("logs", resource_group=group, tags={"a/b": "c"}),
        "tags.a/b: 'a/b' is not a valid tag name",
    ),
    "a choice in another case": Bad(
        {"registries": {"images": {"sku": "Basic"}}},
        "Did you mean 'basic'?",
        lambda group: azure.Registry("images", resource_group=group, sku="Basic"),
        "sku: 'Basic' is not allowed. Did you mean 'basic'?",
    ),
    "an entry that cannot begin a name": Bad(
        {"registries": {"my-images": {}}},
        "'my-images' cannot begin the name of a registry",
        lambda group: azure.Registry("my-images", resource_group=group),
        "'my-images' cannot begin the name of a registry",
    ),
    "a group that is both made and existing": Bad(
        {"resourceGroup": {"name": "a", "existing": "b"}, "logWorkspaces": {"logs": {}}},
        "Keep one of them",
        lambda _: azure.ResourceGroup("other", name="a", existing="b"),
        "Keep one of them",
    ),
    "a feature without its namespace": Bad(
        {"features": ["EncryptionAtHost"]},
        "is neither a resource provider",
        lambda _: azure.SubscriptionFeatures("features", features=["EncryptionAtHost"]),
        "features[0]: 'EncryptionAtHost' is neither a resource provider",
    ),
}
