from datetime import UTC, datetime, timedelta

import pytest

from tools.harness.command import hwadmit
from webhook.engine.settings import Settings
from webhook.tls import issuing, rotation

SETTINGS = Settings()
START = datetime(2030, 1, 1, tzinfo=UTC)


def first():
    return rotation.advance({}, None, START, SETTINGS).files


def test_over_twenty_years_a_client_half_a_day_behind_always_trusts_the_server_and_the_reverse():
    files, trusted_since, changes = first(), START, []
    for half_days in range(1, 20 * 730):
        now = START + timedelta(hours=12 * half_days)
        if half_days % 40 and len(issuing.read_certificates(files["ca.crt"])) == 1:
            continue
        step = rotation.advance(files, trusted_since, now, SETTINGS)
        assert rotation.usable_leaf(step.files | {"ca.crt": files["ca.crt"]}, now)
        assert rotation.usable_leaf(files | {"ca.crt": step.files["ca.crt"]}, now)
        files, trusted_since = step.files, now if step.new_authority else trusted_since
        changes += step.changes
    assert changes.count("made a new CA") == changes.count("dropped the old CA") == 2
    assert 27 <= changes.count("issued a serving certificate") <= 33


def test_the_leaf_waits_until_clients_have_the_new_ca():
    rotating = rotation.advance(first(), START, START, SETTINGS, rotate=True).files
    assert rotation.advance(rotating, None, START + timedelta(days=30), SETTINGS).changes == []


@pytest.mark.parametrize(
    ("damaged", "changes"),
    [
        ("tls.key", ["issued a serving certificate"]),
        ("tls.crt", ["issued a serving certificate"]),
        ("ca.key", ["made a new CA"]),
        ("ca.crt", ["made a new CA", "issued a serving certificate"]),
    ],
)
@pytest.mark.parametrize("foreign", [False, True])
def test_only_what_is_damaged_or_mismatched_is_replaced(damaged, changes, foreign):
    step = rotation.advance(first() | {damaged: first()[damaged] if foreign else b"rubbish"}, START, START, SETTINGS)
    assert step.changes == changes
    assert rotation.usable_leaf(step.files, START)


def test_bootstrapping_a_folder_again_changes_only_what_must(tmp_path):
    def bootstrap(*arguments):
        assert hwadmit("certs", "bootstrap", "--out", tmp_path, *arguments).returncode == 0
        return {path.name: path.read_bytes() for path in tmp_path.iterdir()}

    before = bootstrap()
    assert bootstrap() == before
    assert {(tmp_path / name).stat().st_mode & 0o777 for name in ("ca.key", "tls.key")} == {0o600}
    after = bootstrap("--name", "ci.example.com", "--name", "192.0.2.7")
    assert after["ca.crt"] == before["ca.crt"]
    names = ["hwadmit.hwadmit.svc", "ci.example.com", "192.0.2.7"]
    assert issuing.covers(issuing.read_certificates(after["tls.crt"])[0], names)
