import subprocess
import sys

# In a process of its own, since a model is first made only once.
FIRST_USE_ON_SIX_THREADS = """
import importlib, sys, threading
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

import keylatch.azure.vault.client.objects

sys.setswitchinterval(1e-6)
together = threading.Barrier(6, timeout=60)

def make(model):
    together.wait()
    model()

with ThreadPoolExecutor(6) as threads:
    for kind in ("keys", "secrets", "certificates"):
        for model in vars(importlib.import_module(f"azure.keyvault.{kind}._generated.models")).values():
            if isinstance(model, type) and issubclass(model, Mapping):
                list(threads.map(make, [model] * 6))
"""


def test_threads_can_use_a_model_for_the_first_time_together():
    run = subprocess.run([sys.executable, "-c", FIRST_USE_ON_SIX_THREADS], capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (0, "")
