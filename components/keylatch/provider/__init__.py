"""The `keylatch` plugin in general: the server, a resource's lifecycle, and the one wait loop."""
