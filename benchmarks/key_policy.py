"""The policy normaliser, and the command around it."""

import json
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.figure import Figure, median_seconds
from keylatch.aws.kms.key_policy import normalise, read_policy


def _policy(kilobytes: int) -> bytes:
    """Of many small statements, which cost the most for their size."""
    statements: list[dict[str, object]] = [
        {"Effect": "Allow", "Principal": {"AWS": "111122223333"}, "Action": "kms:*", "Resource": "*"}
    ]
    while len(text := json.dumps({"Statement": statements}, separators=(",", ":"))) < kilobytes * 1000:
        statement: dict[str, object] = {
            "Sid": f"Use{len(statements)}",
            "Principal": {"AWS": f"arn:aws:iam::111122223333:role/app-{len(statements)}"},
            "Action": ["kms:Decrypt", "kms:DescribeKey"],
            "Condition": {"Bool": {"aws:SecureTransport": True}},
        }
        statements.append(statements[0] | statement)
    return text.encode()


def _normalise(content: bytes) -> None:
    normalise(read_policy(content))


def measure() -> Iterator[Figure]:
    for kilobytes in (8, 16, 32):
        seconds = median_seconds(partial(_normalise, _policy(kilobytes)), runs=31)
        yield Figure(
            f"Normalise a {kilobytes} KB key policy", seconds * 1000, "ms", 10 if kilobytes == 32 else None
        )
    command = [Path(sys.executable).with_name("keylatch"), "kms-policy", "-"]
    run = partial(subprocess.run, command, input=_policy(32), capture_output=True, check=True)
    yield Figure("keylatch kms-policy, on 32 KB", median_seconds(run, runs=7), "s", 0.3)
