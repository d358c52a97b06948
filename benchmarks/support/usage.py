"""The CPU time and memory of a Pulumi command, by whose process it is."""

import contextlib
from collections import Counter

import psutil

OURS = ("program", "plugin")
ENGINE = ("engine",)
EVERYONE = (*OURS, *ENGINE, "stand-in")


class Usage:
    """Pass `sample` as a run's `watch`. A process's last tenth of a second goes unseen."""

    def __init__(self) -> None:
        self._seconds: dict[int, tuple[str, float]] = {}
        self._resident: list[Counter[str]] = []

    def sample(self, _: object) -> None:
        resident: Counter[str] = Counter()
        for process in psutil.Process().children(recursive=True):
            with contextlib.suppress(psutil.Error), process.oneshot():
                if command := process.cmdline():
                    owner, times = _owner(command), process.cpu_times()
                    self._seconds[process.pid] = (owner, times.user + times.system)
                    resident[owner] += process.memory_info().rss
        self._resident.append(resident)

    def cpu_seconds(self, owners: tuple[str, ...]) -> float:
        return sum(seconds for owner, seconds in self._seconds.values() if owner in owners)

    def peak_megabytes(self, owners: tuple[str, ...]) -> float:
        """The most that was resident at one moment. A shared library counts once for each process."""
        return max(sum(moment[owner] for owner in owners) for moment in self._resident) / 1e6


def _owner(command: list[str]) -> str:
    if any(word.startswith("keylatch_sandbox.standins.") for word in command):
        return "stand-in"
    if any(word.endswith("pulumi-language-python-exec") for word in command):
        return "program"
    if "python" in command[0] and any(word.rstrip("/").endswith("provider") for word in command):
        return "plugin"
    return "engine"
