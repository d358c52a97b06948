"""What Keylatch's checks and commands know of Azure types that only users' own programs create."""

from keylatch.core.facts import Facts, TypeFacts

FACTS = Facts(types=[TypeFacts("azure-native:compute:Disk", "disk", data_loss="Its contents are lost.")])
