"""Runs the blocks of a manual on mocks. `deploy` is the fixture of `keylatch.testing`."""

import re
from datetime import UTC, datetime, timedelta

from tests.support.stack_files import PLACES, REPOSITORY


def deploy_and_preview_again(deploy, source, **options):
    first_preview, deployed = deploy(source, preview=True, **options), deploy(source, **options)
    next_preview = deploy(source, preview=True, after=deployed, **options)

    assert {each.urn for each in first_preview.resources()} == {each.urn for each in deployed.resources()}
    assert {each.urn: each.inputs for each in next_preview.resources()} == {
        each.urn: each.inputs for each in deployed.resources()
    }
    return deployed


def deploy_yaml(deploy, snippet, folder):
    # An expiry must lie within the coming year, whenever this runs.
    soon = datetime.now(UTC) + timedelta(days=30)
    path = folder / "Pulumi.manual.yaml"
    path.write_text(re.sub(r"\d{4}-\d\d-\d\d(?=T)", f"{soon:%Y-%m-%d}", snippet.text), "utf-8")
    secrets = {key: {"secure": "set"} for key in re.findall(r"romConfig: (\w+)", snippet.text)}
    return deploy_and_preview_again(deploy, path, config=secrets)


def run_python(deploy, snippet):
    code = compile("\n" * snippet.line + snippet.text, snippet.page, "exec")
    if tests := re.findall(r"(?m)^def (test_\w+)", snippet.text):
        defined = {}
        exec(code, defined)
        for name in tests:
            defined[name](deploy)
    elif "keylatch.environment" in snippet.text:
        deploy_and_preview_again(deploy, REPOSITORY / "Pulumi.dev.yaml", program=lambda: exec(code, {}))
    else:
        deploy_and_preview_again(deploy, lambda: exec(code, {}), config=PLACES)
