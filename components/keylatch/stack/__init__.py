"""The stack file in general: YAML, references, and the building of its sections."""
