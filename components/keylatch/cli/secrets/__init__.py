"""The parts of `keylatch secrets`."""
