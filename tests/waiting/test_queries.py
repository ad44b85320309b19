"""The option `query`, on the real servers and through each way to them."""

import sys

import pytest

import readyhook
from tests.support import services
from tests.support.processes import eventually
from tests.waiting.looks import look, wait_through

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def postgres():
    with services.postgres() as server:
        server.promote()
        eventually(lambda: server.sql("CREATE ROLE app SUPERUSER LOGIN PASSWORD 'hunter22'"))
        server.sql("CREATE SEQUENCE counter")
        server.write = "SELECT nextval('counter')"
        yield server


@pytest.fixture(scope="module")
def mariadb():
    with services.galera_node() as node:
        node.sql("CREATE DATABASE public; CREATE SEQUENCE public.counter INCREMENT BY 0; GRANT ALL ON *.* TO monitor")
        node.write = "SELECT nextval(public.counter)"
        yield node


@pytest.fixture(params=["no driver", "psycopg", "psycopg2", "mysql", "galera"])
def database(request, monkeypatch):
    if request.param in ("mysql", "galera"):
        server = request.getfixturevalue("mariadb")
        return server, f"{request.param}://monitor:s3cr3t%2Fpw@127.0.0.1:{server.port}/public"
    server = request.getfixturevalue("postgres")
    if request.param == "no driver":
        return server, f"postgres://postgres@/postgres?host={server.folder}&port={server.port}"
    if request.param == "psycopg2":
        monkeypatch.setitem(sys.modules, "psycopg", None)
    return server, f"postgres://app:hunter22@127.0.0.1:{server.port}/postgres"


def test_the_first_value_decides_and_is_not_shown(database):
    expected = {
        "SELECT 1 = 1, 0;": ("ready", "the query returns true"),
        "-- how many\nselect 2.5": ("ready", "the query returns true"),
        "SELECT '100%' LIKE '1%'": ("ready", "the query returns true"),
        "SELECT 0 UNION ALL SELECT 1": ("waiting", "the query returns false"),
        "SELECT 1 = 2": ("waiting", "the query returns false"),
        "SELECT NULL": ("waiting", "the query returns NULL"),
        "SELECT 1 WHERE 1 = 2": ("waiting", "the query returns no row"),
        "SELECT 'hunter33'": ("waiting", "the query returns a value that is neither true nor false"),
    }
    assert {query: look(database[1], query=query)[1:3] for query in expected} == expected


def test_a_missing_table_is_waited_for(database):
    server, url = database
    make = "CREATE TABLE public.migrations (version int PRIMARY KEY); INSERT INTO public.migrations VALUES (7)"
    wait_through(url, "exist", lambda: server.sql(make), query="SELECT max(version) >= 7 FROM migrations")
    server.sql("DROP TABLE public.migrations")


def test_a_write_and_wrong_syntax_fail_at_once(database):
    server, url = database
    assert "read only" in look(url, query=server.write).reason.lower().replace("-", " ")
    assert [look(url, query=query).state for query in (server.write, "SELECT 1 FORM x y")] == ["failed"] * 2


def test_a_value_that_does_not_fit_is_not_shown(database):
    assert "hunter33" not in str(look(database[1], query="/* a cast */ SELECT CAST(concat('hunter', '33') AS integer)"))


def test_without_a_login_the_query_is_not_skipped(postgres, mariadb):
    assert "without which the query" in look(f"postgres://app@127.0.0.1:{postgres.port}", query="SELECT 1").reason
    assert not look(f"mysql://monitor@127.0.0.1:{mariadb.port}", query="SELECT 1").ready


@pytest.mark.parametrize("query", ["SELECT 1; COMMIT; DROP TABLE x", "SET GLOBAL read_only = 1", "DROP TABLE x", ""])
def test_what_could_change_something_is_refused(query):
    with pytest.raises(readyhook.UsageError, match="query must"):
        readyhook.check("postgres://127.0.0.1:1", query=query)
