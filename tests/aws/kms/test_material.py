import base64
from datetime import UTC, datetime, timedelta, timezone

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from keylatch.aws.kms.material import check_longest_validity, check_new_expiry, encoded_material
from keylatch.aws.kms.rules import SYMMETRIC
from keylatch.aws.kms.spec import KmsKeySpec
from keylatch.core.errors import Refusal
from keylatch.core.times import parse_time

NOW = datetime(2027, 1, 10, tzinfo=UTC)


def sent(typed):
    moment = parse_time(str(typed))
    check_longest_validity(moment, NOW)
    text = KmsKeySpec(valid_to=typed).expiry
    check_new_expiry(text, NOW)
    return text


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("2027-05-03T21:40:15Z", "2027-05-03T21:40:15Z"),
        ("2027-05-03T21:40:15.52Z", "2027-05-03T21:40:15Z"),
        ("2027-05-03T21:40:15.999999999Z", "2027-05-03T21:40:15Z"),
        ("2027-05-03T21:40:15.000Z", "2027-05-03T21:40:15Z"),
        ("2027-05-03T21:40:15+00:00", "2027-05-03T21:40:15Z"),
        ("2027-05-03 21:40:15-05:00", "2027-05-04T02:40:15Z"),
        ("2027-05-03t21:40z", "2027-05-03T21:40:00Z"),
        ("2027-05-03 21:40:15.52 +0530 IST", "2027-05-03T16:10:15Z"),
        ("2027-05-03", "2027-05-03T00:00:00Z"),
        ("2028-01-10T00:00:00Z", "2028-01-10T00:00:00Z"),
        (datetime(2027, 5, 3, 23, 0, 0, 9, timezone(timedelta(hours=2))), "2027-05-03T21:00:00Z"),
    ],
)
def test_a_date_is_sent_as_whole_seconds_in_utc(typed, expected):
    assert sent(typed) == expected


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("2027-05-03T21:40:15", "no time zone"),
        (NOW.replace(tzinfo=None), "no time zone"),
        ("05/03/2027", "day and month are ambiguous"),
        ("2027-02-30T00:00:00Z", "not a valid time"),
        ("next year", "not a valid time"),
        ("2027-01-09T12:00:00Z", "in the past"),
        ("2027-01-10T00:00:00.9Z", "in the past"),
        ("2028-01-10T00:00:01Z", "more than 365 days away.*Choose 2028-01-10"),
    ],
)
def test_a_date_that_kms_would_not_take_is_refused(typed, cause):
    with pytest.raises(Refusal, match=cause):
        sent(typed)


def encoded(raw):
    return base64.b64encode(raw).decode()


def private_key(curve, form=serialization.PrivateFormat.PKCS8):
    key = ec.generate_private_key(curve)
    return encoded(key.private_bytes(serialization.Encoding.DER, form, serialization.NoEncryption()))


def test_material_is_one_line_however_it_was_saved():
    text = encoded(bytes(range(64)))
    assert encoded_material(f"\ufeff{text[:64]}\r\n{text[64:]}\n", "HMAC_512") == text


def test_a_private_key_of_the_specs_curve_is_taken():
    text = private_key(ec.SECP384R1())
    assert encoded_material(text, "ECC_NIST_P384") == text


@pytest.mark.parametrize(
    ("text", "spec", "cause"),
    [
        (bytes(range(32)).hex(), SYMMETRIC, "hexadecimal"),
        ("not base64!", SYMMETRIC, "not base64"),
        (encoded(bytes(range(16))), SYMMETRIC, "16 bytes.*takes 32"),
        (encoded(bytes(range(32))), "HMAC_384", "32 bytes.*takes 48 to 128"),
        (private_key(ec.SECP256R1()), "ECC_NIST_P384", "not a secp384r1 private key"),
        (
            private_key(ec.SECP256R1(), serialization.PrivateFormat.TraditionalOpenSSL),
            "ECC_NIST_P256",
            "PKCS #8",
        ),
        (encoded(bytes(range(32))), "RSA_2048", "cannot import a RSA_2048"),
    ],
    ids=["hex", "text", "short", "short for HMAC", "another curve", "SEC 1", "RSA"],
)
def test_bad_material_is_refused_and_not_repeated(text, spec, cause):
    with pytest.raises(Refusal, match=cause) as refusal:
        encoded_material(text, spec)
    assert text not in str(refusal.value)
