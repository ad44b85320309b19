"""Where psql can say whether a URL and an environment work, we must agree with it."""

import contextlib
import os
import shlex
import signal
import subprocess
import sys
from urllib.parse import quote

import pytest

import readyhook
from readyhook.attempts.options import Options
from readyhook.net.libpq.settings import Settings
from tests.support import fakes, services
from tests.support.certificates import Certificates
from tests.support.processes import accepts, eventually, free_port, running
from tests.support.programs import need
from tests.waiting.looks import look, stuck, wait_through

pytestmark = pytest.mark.slow

RULES = """local all all trust
host all trusted 127.0.0.1/32 trust
hostssl all encrypted 127.0.0.1/32 trust
hostnossl all plain 127.0.0.1/32 trust
host all encrypted,plain 127.0.0.1/32 reject
host all all 127.0.0.1/32 scram-sha-256
"""


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("PG")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    return tmp_path


@pytest.fixture(scope="module")
def primary():
    with services.postgres() as server:
        (server.folder / "data/pg_hba.conf").write_text(RULES)
        server.promote()
        eventually(lambda: server.sql("CREATE ROLE app LOGIN PASSWORD 'pw'"))
        for role in "trusted", "encrypted", "plain", "homeless":
            assert server.sql(f"CREATE ROLE {role} LOGIN PASSWORD 'pw'")
        assert server.sql("CREATE DATABASE app")
        assert server.sql("REVOKE CONNECT ON DATABASE postgres FROM public")
        assert server.sql("GRANT CONNECT ON DATABASE postgres TO homeless")
        assert server.sql("SELECT pg_reload_conf()")
        yield server


@pytest.fixture(scope="module")
def standby(primary):
    with services.folder_of("postgres") as (folder, _, become):
        port = free_port()
        copy = [need("pg_basebackup"), "-h", primary.folder, "-p", primary.port, "-U", "postgres", "-D", "data"]
        (primary.folder / "data/pg_hba.conf").write_text(RULES + "local replication all trust\n")
        assert primary.sql("SELECT pg_reload_conf()")
        eventually(lambda: not subprocess.run([*become, *map(str, copy), "-RNcfast"], cwd=folder).returncode)
        command = [*become, need("postgres"), "-D", "data", "-p", port, "-k", folder, "--listen_addresses=127.0.0.1"]
        with running([*command, "--fsync=off"], folder / "log", stop=signal.SIGQUIT, cwd=folder):
            eventually(lambda: psql(f"postgres://trusted@127.0.0.1:{port}/app"))
            yield port


@pytest.fixture(scope="module")
def places(primary, standby, tmp_path_factory):
    folder = tmp_path_factory.mktemp("libpq")
    (folder / "services").write_text(
        f"# ours\n[other]\nport=1\n[shop]\nhost=127.0.0.1\nport={primary.port}\nuser=app\npassword=pw\n"
        f"[strict]\nhost=127.0.0.1\nport={standby}\nuser=app\npassword=pw\nsslmode=require\n"
    )
    certificates = primary.certificates
    locked = ["pkey", "-in", certificates.client_key, "-aes128", "-passout", "pass:hunter2", "-out", folder / "key"]
    subprocess.run([need("openssl"), *locked], check=True)
    return {
        "port": primary.port,
        "primary": f"127.0.0.1:{primary.port}",
        "standby": f"127.0.0.1:{standby}",
        "closed": f"127.0.0.1:{free_port()}",
        "folder": primary.folder,
        "quoted": quote(str(primary.folder), safe=""),
        "ca": certificates.ca_file,
        "other_ca": Certificates(folder).ca_file,
        "cert": certificates.client_cert,
        "files": folder,
    }


def psql(url):
    return subprocess.run([need("psql"), "-Xw", url, "-c", "SELECT 1"], capture_output=True).returncode == 0


# The standby has no TLS.
CASES = """
yes //app:pw@{primary}
no  //app:wrong@{primary}
no  //app:pw@{primary} PGDATABASE=not_yet
yes //app:pw@{primary}/app PGDATABASE=not_yet
yes //app:pw@{primary}/not_yet?dbname=app
yes // PGHOST=127.0.0.1 PGPORT={port} PGUSER=app PGPASSWORD=pw
yes //app:pw@127.0.0.1 PGPORT={port}
yes //app:pw@127.0.0.1:/app?port={port}
yes //app:pw@/app?host=127.0.0.1&port={port}&keepalives=1&connect_timeout=5
yes //app@{quoted}:{port}/app
yes //app@/app PGHOST={folder} PGPORT={port} PGSSLMODE=verify-full
yes //app:pw@db.invalid:{port}/app?hostaddr=127.0.0.1
no  //app:pw@db.invalid:{port}/app?hostaddr=127.0.0.1&sslmode=verify-full&sslrootcert={ca}
yes //app:pw@db.invalid:{port}/app?hostaddr=127.0.0.1&sslmode=verify-ca&sslrootcert={ca}
yes //app:pw@{closed},{primary}/app
no  //app:pw@{closed},{closed}/app
yes //app:pw@/app?host=/nowhere,127.0.0.1&port={port}
yes //app:pw@{standby}/app
no  //app:pw@{standby}/app?target_session_attrs=read-write
no  //trusted@{standby}/app?target_session_attrs=primary
no  //app@{standby}/app?target_session_attrs=read-write
no  //app:pw@{standby}/app PGTARGETSESSIONATTRS=primary
yes //trusted@{standby}/app?target_session_attrs=standby
yes //trusted@{standby}/app?target_session_attrs=read-only
no  //app:pw@{primary}/app?target_session_attrs=standby
yes //app:pw@{primary}/app?target_session_attrs=prefer-standby
yes //app:pw@{standby},{primary}/app?target_session_attrs=read-write
no  //app:pw@{primary}/app?target_session_attrs=read-write&options=-cdefault_transaction_read_only%3Don
no  //trusted@{primary}/app?target_session_attrs=read-write PGOPTIONS=-cdefault_transaction_read_only=on
no  //trusted@{standby}/app PGSSLMODE=require
no  //trusted@{standby}/app PGREQUIRESSL=1
no  //trusted@{standby}/app?ssl=true
yes //trusted@{standby}/app?sslmode=disable PGSSLMODE=require
yes //app:pw@{primary}/app PGSSLMODE=require
no  //trusted@{primary}/app PGSSLMODE=verify-full
yes //app:pw@{primary}/app PGSSLMODE=verify-full PGSSLROOTCERT={ca}
no  //trusted@{primary}/app PGSSLMODE=require PGSSLROOTCERT={other_ca}
yes //app:pw@{primary}/app PGSSLROOTCERT={other_ca}
yes //app:pw@{primary}/app PGSSLMODE=require PGSSLROOTCERT=/nowhere PGSSLCERT=/nowhere
yes //app:pw@{primary}/app?sslmode=require&sslcert={cert}&sslkey={files}/key&sslpassword=hunter2
yes //encrypted:pw@{primary}/app
yes //encrypted@{primary}/app?sslmode=allow&target_session_attrs=primary
no  //encrypted:pw@{primary}/app?sslmode=disable
yes //plain@{primary}/app?target_session_attrs=primary
no  //plain@{primary}/absent
no  //trusted:pw@{primary}/app?channel_binding=require
yes //app:pw@{primary}/app?channel_binding=require
yes //?service=shop PGSERVICEFILE={files}/services PGUSER=nobody PGPASSWORD=wrong
no  // PGSERVICE=strict PGSERVICEFILE={files}/services PGSSLMODE=disable
"""


@pytest.mark.parametrize("case", CASES.strip().splitlines())
def test_we_agree_with_psql(case, places, monkeypatch):
    expected, address, *variables = shlex.split(case.format(**places))
    for variable in variables:
        monkeypatch.setenv(*variable.split("=", 1))
    report = look(f"postgres:{address}")
    assert (report.ready, psql(f"postgres:{address}")) == (expected == "yes",) * 2, report.reason


def test_the_urls_of_other_clients(places):
    for url in [
        "postgresql+asyncpg://app:pw@{primary}/app?ssl=require&prepared_statement_cache_size=0",
        "postgresql+psycopg2://app:pw@/app?host={closed}&host={primary}",
        "postgres://app:pw@{primary}/app?schema=public&connection_limit=5&pool_timeout=2&pgbouncer=true",
    ]:
        assert look(url.format(**places)).reason.endswith("it accepts the login and answers a query")


def test_a_user_without_a_database_falls_back_to_postgres(places):
    assert look("postgres://homeless:pw@{primary}".format(**places)).ready
    report = look("postgres://trusted:pw@{primary}".format(**places))
    assert report.reason == 'database "trusted" does not exist (3D000)'
    assert report.details == ['with the database postgres: permission denied for database "postgres" (42501)']


def test_a_wrong_password_is_tried_on_one_database(primary, places):
    def failures():
        return (primary.folder / "log").read_text().count("password authentication failed")

    before = failures()
    assert not look("postgres://app:wrong@{primary}?sslmode=require".format(**places)).ready
    assert failures() == before + 1


def test_insecure_does_not_weaken_the_environment(places, monkeypatch):
    url = "postgres://app:pw@{primary}/app".format(**places)
    monkeypatch.setenv("PGSSLROOTCERT", str(places["other_ca"]))
    assert look(url, insecure=True).ready
    monkeypatch.setenv("PGSSLMODE", "verify-full")
    assert "not trusted" in look(url, insecure=True).reason


def test_the_ca_file_in_the_home_folder(places, home):
    url = "postgres://trusted@{primary}/app?sslmode=".format(**places)
    (home / ".postgresql").mkdir()
    (home / ".postgresql/root.crt").write_bytes(places["ca"].read_bytes())
    assert look(url + "verify-full").ready
    (home / ".postgresql/root.crt").write_bytes(places["other_ca"].read_bytes())
    assert "not trusted" in look(url + "require").reason


def test_the_password_file(primary, places, home, monkeypatch):
    url = "postgres://app@{primary}/app".format(**places)
    (home / ".pgpass").write_text(f"#*:*:*:*:no\n*:1:*:*:no\n\\*:*:*:*:no\n127.0.0.1:{primary.port}:*:app:p\\w\r\n")
    (home / ".pgpass").chmod(0o644)
    assert look(url).reason == "it accepts connections, and asks for a login"
    (home / ".pgpass").chmod(0o600)
    assert look(url).reason == "it accepts the login and answers a query"
    monkeypatch.setitem(sys.modules, "psycopg", None)
    assert look(f"{url}?target_session_attrs=primary").ready
    monkeypatch.setitem(sys.modules, "psycopg2", None)
    assert look(url).reason == "it accepts connections, and asks for a login"


@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", " \r")])
def test_a_service_file_as_people_save_it(home, encoding, line_end):
    (home / ".pg_service.conf").write_bytes(line_end.join(["[a]", "", "  host=db", "dbname=café", ""]).encode(encoding))
    settings = Settings("postgres://?service=a", Options())
    assert (list(map(str, settings.servers)), settings.databases) == (["db:5432"], ["café"])


def test_each_host_has_its_say(places):
    report = look("postgres://app:pw@{closed},{standby}/app?target_session_attrs=primary".format(**places))
    assert report.reason == "{closed}: connection refused; {standby}: it is a standby, not a primary".format(**places)
    assert look("postgres://{closed},{closed}".format(**places), gone=True).ready
    assert not look("postgres://{closed},{primary}".format(**places), gone=True).ready


def test_a_silent_host_does_not_hide_the_next(places):
    with fakes.tcp_server(fakes.stay_silent) as silent:
        assert look(f"postgres://app:pw@{silent.address},{places['primary']}/app").ready
        stuck(f"postgres://{silent.address},{places['closed']}", f"no reply; {places['closed']}: connection refused")


def test_a_refusal_ends_the_list_as_it_does_for_libpq(places):
    fields = b"SFATAL\0C53300\0Msorry, too many clients already\0\0"
    with fakes.tcp_server(fakes.say(b"E" + (len(fields) + 4).to_bytes(4, "big") + fields)) as full:
        url = f"postgres://trusted@{full.address},{places['primary']}/app?sslmode=disable"
        assert (look(url).ready, psql(url)) == (False, False)


def test_prefer_tries_tls_with_a_pooler_that_refuses_plain_text(certificates):
    def pooler(sock, _server):
        if sock.recv(1024)[4:8] != (80877103).to_bytes(4, "big"):
            fields = b"SFATAL\0CXX000\0Mconnection is insecure\0\0"
            return sock.sendall(b"E" + (len(fields) + 4).to_bytes(4, "big") + fields)
        sock.sendall(b"S")
        with certificates.server_context().wrap_socket(sock, server_side=True) as secured:
            secured.recv(1024)
            return secured.sendall(b"R\0\0\0\x08\0\0\0\3")

    with fakes.tcp_server(pooler) as server:
        url = f"postgres://{server.address}"
        assert [look(url + mode).ready for mode in ("", "?sslmode=allow", "?sslmode=disable")] == [True, True, False]


@contextlib.contextmanager
def pgbouncer(port_behind, auth_type):
    with services.folder_of("postgres") as (folder, _, become):
        port = free_port()
        (folder / "users").write_text('"app" "pw"\n')
        (folder / "ini").write_text(
            f"[databases]\napp = host=127.0.0.1 port={port_behind}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n"
            f"listen_port = {port}\nunix_socket_dir =\nauth_type = {auth_type}\nauth_file = users\nadmin_users = app\n"
            "query_wait_timeout = 1\n"
        )
        with running([*become, need("pgbouncer"), "ini"], folder / "log", cwd=folder):
            eventually(lambda: accepts(port))
            yield f"127.0.0.1:{port}"


@pytest.mark.parametrize(("auth_type", "login"), [("trust", "app"), ("trust", "app:pw"), ("md5", "app:pw")])
def test_pgbouncer_without_its_server_is_not_ready(primary, auth_type, login):
    """Once it has seen the server, it lets clients in by itself."""
    with pgbouncer(primary.port, auth_type) as address:
        url = f"postgres://{login}@{address}"
        assert look(url).ready
        assert "no such database: shop" in look(f"{url}/shop").reason
        console = [need("psql"), "-Xw", f"{url}/pgbouncer", "-c"]
        subprocess.run([*console, "PAUSE app"], check=True, capture_output=True)
        wait_through(url, "query_wait_timeout", lambda: subprocess.run([*console, "RESUME app"], capture_output=True))


@pytest.mark.parametrize(
    ("address", "variables", "message"),
    [
        ("db?sslmod=require", {}, "did you mean sslmode"),
        ("db?target_session_attrs=writer", {}, "one of any, read-write"),
        ("a,b,c?port=1,2", {}, "one for each host"),
        ("a,b?hostaddr=127.0.0.1", {}, "as many of hostaddr as of host"),
        ("a:x,b", {}, "no valid host and port"),
        ("?host=a b", {}, "no valid host and port"),
        ("a," * 40 + "b", {}, "at most 32 hosts"),
        ("db/a%00b", {}, "cannot have a NUL"),
        ("db", {"PGPORT": "tcp://db:5432"}, "with port from the PG variables, needs a port"),
        ("db", {"PGSSLMODE": "yes"}, "PGSSLMODE"),
        ("db", {"PGSSLMODE": "verify-ca", "PGSSLROOTCERT": "/nowhere"}, "cannot read the CA file /nowhere"),
        ("db", {"PGSERVICE": "absent"}, "service absent is defined neither"),
    ],
)
def test_wrong_settings(address, variables, message, monkeypatch):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(readyhook.UsageError, match=message):
        Settings(f"postgres://{address}", Options())
