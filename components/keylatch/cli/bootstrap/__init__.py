"""The parts of `keylatch bootstrap`: a small Pulumi project of its own, and the steps around it."""
