"""A private key that becomes readable by all is warned of, once."""

import pytest

import readyhook


def pem(label):
    return f"-----BEGIN {label}-----\nAAAA\n-----END {label}-----\n"


@pytest.mark.parametrize("label", ["PRIVATE KEY", "RSA PRIVATE KEY", "OPENSSH PRIVATE KEY", "PGP PRIVATE KEY BLOCK"])
def test_a_new_key_is_warned_of(tmp_path, label):
    path, text = tmp_path / "site.pem", pem("CERTIFICATE") + pem(label)
    expected = f'{path} holds a private key, and mode 0644 lets every user read it; set mode to "0600" or "0640"'
    assert readyhook.render_file(path, text, dry_run=True).warnings == [expected]
    assert readyhook.render_file(path, text).warnings == [expected]
    assert readyhook.render_file(path, text).warnings == []


def test_only_the_change_that_exposes_it_warns(tmp_path):
    def warns(label, **options):
        return bool(readyhook.render_file(tmp_path / "site.pem", pem(label), **options).warnings)

    assert not warns("PUBLIC KEY")
    assert warns("PRIVATE KEY")
    assert not warns("EC PRIVATE KEY")
    assert not warns("PRIVATE KEY", mode="0640")
    assert warns("PRIVATE KEY", mode="0444")
    assert not readyhook.render_env(tmp_path / "app.env", {"KEY": pem("PRIVATE KEY")}).warnings
