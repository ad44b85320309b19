"""A new file with a secret is private, and a private key that becomes readable by all is warned of, once."""

import os

import pytest

import readyhook

KEY = "pUqJrVyVRj5jsiYEkM/tFQYfWyJIv4s3XkvDwy7Cu5s="
# The kinds of line in the file that OpenSSL ships.
OPENSSL = """
private_key\t= $dir/private/ca.pem# where it lies
# input_password = secret
challengePassword = A word to ask for
secret = pass:insta # a demo
secret = $insta::secret # pass:insta
secret = # none
"""


def pem(label):
    return f"-----BEGIN {label}-----\nAAAA\n-----END {label}-----\n"


@pytest.mark.parametrize("label", ["PRIVATE KEY", "RSA PRIVATE KEY", "OPENSSH PRIVATE KEY", "PGP PRIVATE KEY BLOCK"])
def test_a_new_key_is_private_or_warned_of(tmp_path, label):
    path, text = tmp_path / "site.pem", pem("CERTIFICATE") + pem(label)
    expected = f'{path} holds a private key, and mode 0644 lets every user read it; set mode to "0600" or "0640"'
    assert readyhook.render_file(path, text, mode="0644", dry_run=True).warnings == [expected]
    assert readyhook.render_file(path, text).warnings == []
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("name", "text", "mode"),
    [
        (".pgpass", "db:5432:*:app:x1", 0o600),
        ("a.yaml", "db: {password: hunter2}", 0o600),
        ("a.json", '{"apiKey": "hunter2"}', 0o600),
        ("a.conf", "requirepass hunter2\n", 0o600),
        ("a.conf", "    auth_pass 'hunter2 x' # note\n", 0o600),
        ("a.xml", "<password>hunter2</password>", 0o600),
        ("a.ini", "url = postgres://app:hunter2@db/shop", 0o600),
        ("a.ini", "Login = hunter2", 0o600),
        ("a.service", "ExecStart=/bin/mysql -uroot -phunter2", 0o600),
        ("consul.hcl", 'encrypt = "hunter2"', 0o600),
        ("a.json", f'{{"gossip": "{KEY}"}}', 0o600),
        ("a.toml", 'hmac_key = "5f4dcc3b5aa765d61d8327deb882cf99"', 0o600),
        ("a.conf", "run_as eyJhbGciOiJub25lIn0.eyJzdWIiOiJhIn0.c2ln", 0o600),
        ("a.conf", "# password = hunter2", 0o600),
        ("a.conf", "password = secret", 0o600),
        ("openssl.cnf", OPENSSL + "output_password = hunter2", 0o600),
        ("openssl.cnf", OPENSSL, 0o640),
        ("a.yaml", f"encrypt: true\nPublicKey: {KEY}\nsha256: {KEY}\nkey_id: 5f4dcc3b5aa765d61d83", 0o640),
        ("a.yaml", "commit: 5f4dcc3b5aa765d61d8327deb882cf99\ntls_key: /etc/ssl/private/2024/site1", 0o640),
        ("pg_hba.conf", '# Methods: "md5", "password", "scram-sha-256"', 0o640),
        ("services", "kpasswd\t464/tcp", 0o640),
        ("chpasswd", "@include common-password", 0o640),
        ("nsswitch.conf", "passwd: files systemd", 0o640),
        ("passwd", "root:x:0:0:root:/root:/bin/bash", 0o640),
        ("a.conf", "proxy_pass http://app;\nserver_tokens off;\nssl_certificate_key /etc/a.key;", 0o640),
        ("a.yaml", "key: zone\npassword_file: /etc/a\npassword: ''\nauth: basic\nsecretName: a", 0o640),
        ("sshd_config", "# Change the password often\nPasswordAuthentication no", 0o640),
        ("repo.key", pem("PGP PUBLIC KEY BLOCK"), 0o640),
    ],
)
def test_a_new_file_follows_the_umask_unless_it_holds_a_secret(tmp_path, name, text, mode):
    before = os.umask(0o027)
    try:
        readyhook.render_file(tmp_path / name, text, secrets="login")
    finally:
        os.umask(before)
    assert (tmp_path / name).stat().st_mode & 0o777 == mode


@pytest.mark.parametrize("expression", ["db_password", "user.password | trim", "user['password']"])
def test_a_variable_that_is_named_as_a_secret_is_one(tmp_path, expression):
    def write(value):
        context = {"db_password": value, "user": {"password": value}}
        return readyhook.render_file(tmp_path / "users", "# A\n" + readyhook.template(tmp_path / "t", context))

    (tmp_path / "t").write_text(f'"app" "{{{{ {expression} }}}}"\n')
    diffs = write("hunter2").diff + write("hunter3").diff
    assert '+"app" "***"' in diffs
    assert "hunter" not in diffs
    assert (tmp_path / "users").stat().st_mode & 0o777 == 0o600


def test_a_diff_masks_a_key_under_an_innocent_name(tmp_path):
    data = {"encrypt": "hunter2", "gossip": KEY, "server": "consul"}
    diffs = readyhook.render_json(tmp_path / "a", data).diff + readyhook.render_file(tmp_path / "b", str(data)).diff
    assert ("hunter2" in diffs, KEY[:8] in diffs, "+server: consul" in diffs) == (False, False, True)


def test_a_backup_is_no_looser_than_its_file_becomes(tmp_path):
    readyhook.render_file(tmp_path / "a", "1", mode="0664")
    backup = readyhook.render_file(tmp_path / "a", "2", mode="0740", backup=True).backup_file
    assert os.stat(backup).st_mode & 0o777 == 0o640


def test_only_the_change_that_exposes_it_warns(tmp_path):
    def warns(label, **options):
        return bool(readyhook.render_file(tmp_path / "site.pem", pem(label), **options).warnings)

    assert not warns("PUBLIC KEY")
    assert warns("PRIVATE KEY")
    assert not warns("EC PRIVATE KEY")
    assert not warns("PRIVATE KEY", mode="0640")
    assert warns("PRIVATE KEY", mode="0444")
    assert not readyhook.render_env(tmp_path / "app.env", {"KEY": pem("PRIVATE KEY")}).warnings
