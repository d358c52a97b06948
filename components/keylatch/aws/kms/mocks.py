"""KMS keys, their replicas, aliases and grants."""

import json

from keylatch.aws.base.mocks import arn, auto_name, region
from keylatch.core.mocks.call import Call, Values


def _key(call: Call) -> Values:
    # A replica has its primary's id.
    given = call.inputs.get("primaryKeyArn") or call.import_id
    if given:
        key_id = given.rpartition("/")[2]
    else:
        key_id = f"mrk-{call.hex(32)}" if call.inputs.get("multiRegion") else call.guid()
    usual = {
        "Effect": "Allow",
        "Principal": {"AWS": arn(call, "iam", "root")},
        "Action": "kms:*",
        "Resource": "*",
    }
    return {
        "id": key_id,
        "keyId": key_id,
        "arn": arn(call, "kms", f"key/{key_id}"),
        "region": region(call),
        "policy": call.inputs.get("policy") or json.dumps({"Version": "2012-10-17", "Statement": [usual]}),
        "tagsAll": call.inputs.get("tags", {}),
    }


def _external_key(call: Call) -> Values:
    state = "Disabled" if call.inputs.get("enabled") is False else "Enabled"
    expires = "KEY_MATERIAL_EXPIRES" if call.inputs.get("validTo") else "KEY_MATERIAL_DOES_NOT_EXPIRE"
    if not call.inputs.get("keyMaterialBase64"):
        state, expires = "PendingImport", ""
    return {**_key(call), "keyState": state, "expirationModel": expires}


def _alias(call: Call) -> Values:
    name, target = auto_name(call, "alias/"), call.inputs["targetKeyId"].rpartition("/")[2]
    return {
        "id": name,
        "name": name,
        "arn": arn(call, "kms", name),
        "targetKeyArn": arn(call, "kms", f"key/{target}"),
        "region": region(call),
    }


def _grant(call: Call) -> Values:
    return {
        "id": f"{call.inputs['keyId']}:{call.hex(64)}",
        "grantId": call.hex(64),
        "grantToken": call.hex(64, "token"),
        "name": auto_name(call),
        "region": region(call),
    }


RESOURCES = {
    "aws:kms/key:Key": _key,
    "aws:kms/replicaKey:ReplicaKey": _key,
    "aws:kms/externalKey:ExternalKey": _external_key,
    "aws:kms/replicaExternalKey:ReplicaExternalKey": _external_key,
    "aws:kms/alias:Alias": _alias,
    "aws:kms/grant:Grant": _grant,
}
