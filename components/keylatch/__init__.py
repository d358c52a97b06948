"""Pulumi components for keys and secrets whose first `up` goes through."""

import sys
from pkgutil import resolve_name

# A program that has removed its last component still imports Keylatch, and its edit must still be judged.
if (_pulumi := sys.modules.get("pulumi")) and _pulumi.runtime.get_root_resource():
    resolve_name("keylatch.core.review:current_review")()
