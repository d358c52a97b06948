"""The entry point that each project's `provider/__main__.py` imports. The plugin is `keylatch.provider`."""
