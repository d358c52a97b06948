"""Containers and volumes, in the form that the provider takes. They are plain mappings, to be hashed."""

import base64
from collections.abc import Iterable, Mapping
from typing import Any

import pulumi

from keylatch.azure.container_group.args import (
    Container,
    ContainerGroupArgs,
    EmptyVolume,
    InitContainer,
    Probe,
    SecretVolume,
    Volume,
)
from keylatch.azure.container_group.containers import HttpGet, Port, ProbeSpec

Variables = Mapping[str, pulumi.Input[str]]


def ports(listening: Iterable[Port]) -> list[dict[str, Any]] | None:
    return [{"port": each.port, "protocol": each.protocol.upper()} for each in listening] or None


def container(name: str, args: Container, default_env: Variables) -> dict[str, Any]:
    return {
        **process(name, args, default_env),
        "resources": {"requests": {"cpu": args.cpu, "memory_in_gb": args.memory_gb}},
        "ports": ports(args.listening),
        "liveness_probe": _probe(args.liveness_probe),
        "readiness_probe": _probe(args.readiness_probe),
    }


def volume(name: str, source: Volume, group: ContainerGroupArgs, by: str) -> dict[str, Any]:
    if isinstance(source, EmptyVolume):
        return {"name": name, "empty_dir": {}}
    if isinstance(source, SecretVolume):
        files = {file: pulumi.Output.secret(text).apply(_base64) for file, text in source.files.items()}
        return {"name": name, "secret": files}
    source = source.account.reach(source, group.subnet, group.resource_group.location, by=by)
    share = {
        "share_name": source.name,
        "storage_account_name": source.account_name,
        "storage_account_key": source.account_key,
    }
    return {"name": name, "azure_file": share}


def process(name: str, args: InitContainer, default_env: Variables) -> dict[str, Any]:
    """All of an init container, and the part of a container that is the same."""
    plain = {key: value for key, value in {**default_env, **args.env}.items() if key not in args.secure_env}
    variables = [{"name": key, "value": value} for key, value in plain.items()]
    variables += [
        {"name": key, "secure_value": pulumi.Output.secret(value)} for key, value in args.secure_env.items()
    ]
    mounts = [
        {"name": volume_name, "mount_path": mount.path, "read_only": mount.read_only}
        for volume_name, mount in args.mounted.items()
    ]
    registry = args.registry
    return {
        "name": name,
        "image": pulumi.Output.concat(registry.login_server, "/", args.image) if registry else args.image,
        "command": list(args.command) or None,
        "environment_variables": variables or None,
        "volume_mounts": mounts or None,
    }


def _probe(probe: Probe | None) -> dict[str, Any] | None:
    if probe is None:
        return None
    check, timing = probe.check, {field: getattr(probe, field) for field in ProbeSpec.model_fields}
    if not isinstance(check, HttpGet):
        return {**timing, "exec_": {"command": list(check)}}
    headers = [{"name": name, "value": value} for name, value in check.headers.items()]
    request = {"port": check.port, "path": check.path, "scheme": check.scheme}
    return {**timing, "http_get": {**request, "http_headers": headers or None}}


def _base64(text: str) -> str:
    return base64.b64encode(text.encode()).decode()
