"""Real databases, caches and brokers, each on free loopback ports with a folder of its own."""

import contextlib
import getpass
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

from .certificates import Certificates
from .processes import accepts, eventually, free_port, running
from .programs import missing, need


@contextlib.contextmanager
def folder_of(user):
    """A folder with certificates for a server that refuses to run as root; pytest's are closed to other users."""
    user = user if os.geteuid() == 0 else getpass.getuser()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        certificates = Certificates(folder)
        for path in [folder, *folder.iterdir()]:
            shutil.chown(path, user)
        become = [need("setpriv"), f"--reuid={user}", "--regid=nogroup", "--clear-groups"] if os.geteuid() == 0 else []
        yield folder, certificates, become


def _output(command, **settings):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **settings)
    return done.stdout.strip() if done.returncode == 0 else None


@contextlib.contextmanager
def postgres():
    """A standby that refuses connections until `promote()`. TCP asks for a password; the socket trusts anyone."""
    initdb, server, control, psql = map(need, ["initdb", "postgres", "pg_ctl", "psql"])
    with folder_of("postgres") as (folder, certificates, become):
        data, port = folder / "data", free_port()
        create = [initdb, "-D", data, "-U", "postgres", "--no-sync", "--auth-local=trust", "--auth-host=scram-sha-256"]
        subprocess.run([*become, *create, "--encoding=UTF8", "--locale=C"], check=True, capture_output=True, cwd=folder)
        (data / "standby.signal").touch()
        settings = ["hot_standby=off", "listen_addresses=127.0.0.1", "fsync=off", "ssl=on"]
        settings += [f"ssl_cert_file={certificates.server_cert}", f"ssl_key_file={certificates.server_key}"]
        command = [*become, server, "-D", data, "-p", port, "-k", folder, *(f"--{each}" for each in settings)]

        def sql(statement):
            return _output([psql, "-h", folder, "-p", port, "-U", "postgres", "-Atc", statement])

        def promote():
            # The log speaks of standby mode a moment before the control file does, which pg_ctl goes by.
            eventually(lambda: _output([*become, control, "promote", "-D", data], cwd=folder))

        with running(command, folder / "log", stop=signal.SIGQUIT, cwd=folder):
            eventually(lambda: "entering standby mode" in (folder / "log").read_text())
            yield SimpleNamespace(port=port, folder=folder, certificates=certificates, sql=sql, promote=promote)


@contextlib.contextmanager
def galera_node(joining=None):
    """The first node of a cluster, or one that joins it. The user `monitor` has the password `s3cr3t/pw`."""
    install, server, client = map(need, ["mariadb-install-db", "mariadbd", "mariadb"])
    provider = "/usr/lib/galera/libgalera_smm.so"
    if not os.path.exists(provider):
        missing("galera-4")
    with folder_of("mysql") as (folder, certificates, become):
        port, group, incremental, snapshot = (free_port() for _ in range(4))
        tuning = "gcache.size=8M;evs.suspect_timeout=PT4S"
        (folder / "my.cnf").write_text(
            f"""
            [mysqld]
            datadir={folder}/data
            socket={folder}/sock
            pid-file={folder}/pid
            bind-address=127.0.0.1
            port={port}
            ssl_cert={certificates.server_cert}
            ssl_key={certificates.server_key}
            innodb_log_file_size=8M
            innodb_buffer_pool_size=32M
            innodb_flush_method=nosync
            binlog_format=ROW
            max_connect_errors=3
            wsrep_on=ON
            wsrep_provider={provider}
            wsrep_cluster_address=gcomm://127.0.0.1:{joining.group if joining else group}
            wsrep_node_address=127.0.0.1:{group}
            wsrep_provider_options="gmcast.listen_addr=tcp://127.0.0.1:{group};ist.recv_addr=127.0.0.1:{incremental};{tuning}"
            wsrep_sst_receive_address=127.0.0.1:{snapshot}
            wsrep_sst_method=rsync
            [sst]
            ssl-mode=DISABLED
        """.replace("    ", "")
        )
        defaults = f"--defaults-file={folder}/my.cnf"
        create = [install, defaults, "--wsrep-on=OFF", "--skip-test-db", "--auth-root-authentication-method=normal"]
        subprocess.run(
            [*become, *(["mkdir", "data"] if joining else create)], check=True, capture_output=True, cwd=folder
        )

        def sql(statement):
            return _output([client, "--no-defaults", "-S", folder / "sock", "-uroot", "-Nse", statement])

        command = [*become, server, defaults, *([] if joining else ["--wsrep-new-cluster"])]
        with running(command, folder / "log", cwd=folder) as process:
            if not joining:
                eventually(lambda: "ON" in (sql("SHOW STATUS LIKE 'wsrep_ready'") or ""))
                assert sql("CREATE USER monitor IDENTIFIED BY 's3cr3t/pw'") is not None
            yield SimpleNamespace(
                port=port, group=group, folder=folder, certificates=certificates, sql=sql, process=process
            )


@contextlib.contextmanager
def redis(folder, *flags, tls=None):
    port = free_port()
    listen = ["--port", port]
    if tls:
        listen = ["--port", 0, "--tls-port", port, "--tls-ca-cert-file", tls.ca_file]
        listen += ["--tls-cert-file", tls.server_cert, "--tls-key-file", tls.server_key]
    command = [need("redis-server"), "--bind", "127.0.0.1", "--dir", folder, "--save", "", *listen, *flags]
    with running(command, folder / f"redis-{port}.log"):
        eventually(lambda: accepts(port))
        yield SimpleNamespace(port=port, ask=lambda *words: _output([need("redis-cli"), "-p", port, *words]))


@contextlib.contextmanager
def memcached(folder, *flags, port=None):
    port = port or free_port()
    command = [need("memcached"), "-u", getpass.getuser(), "-l", "127.0.0.1", "-p", port, *flags]
    with running(command, folder / f"memcached-{port}.log") as process:
        eventually(lambda: accepts(port))
        yield SimpleNamespace(port=port, process=process)


@contextlib.contextmanager
def rabbitmq(folder):
    """A broker that has just been started. The user `app` has the password `s3cr3t/pw`."""
    server = "/usr/lib/rabbitmq/bin/rabbitmq-server"
    if not os.path.exists(server):
        missing("rabbitmq-server")
    certificates = Certificates(folder)
    port, tls_port, epmd, distribution = (free_port() for _ in range(4))
    (folder / "rabbitmq.conf").write_text(
        f"""
        listeners.tcp.1 = 127.0.0.1:{port}
        listeners.ssl.1 = 127.0.0.1:{tls_port}
        distribution.listener.interface = 127.0.0.1
        ssl_options.certfile = {certificates.server_cert}
        ssl_options.keyfile = {certificates.server_key}
        default_user = app
        default_pass = s3cr3t/pw
    """.replace("    ", "")
    )
    (folder / "plugins").write_text("[].")
    env = {
        **os.environ,
        "HOME": str(folder),
        "ERL_EPMD_PORT": str(epmd),
        "ERL_EPMD_ADDRESS": "127.0.0.1",
        "RABBITMQ_NODENAME": "rabbit@localhost",
        "RABBITMQ_DIST_PORT": str(distribution),
        "RABBITMQ_CONFIG_FILE": str(folder / "rabbitmq.conf"),
        "RABBITMQ_ENABLED_PLUGINS_FILE": str(folder / "plugins"),
        "RABBITMQ_MNESIA_BASE": str(folder / "mnesia"),
        "RABBITMQ_LOG_BASE": str(folder / "logs"),
        "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": "+sbwt none +sbwtdcpu none +sbwtdio none",
    }
    with running([need("epmd"), "-port", epmd], folder / "epmd.log", env=env):
        eventually(lambda: accepts(epmd))
        with running([server], folder / "log", env=env, cwd=folder):
            yield SimpleNamespace(port=port, tls_port=tls_port, certificates=certificates, env=env)


@contextlib.contextmanager
def etcd_cluster(folder, size, tls=None):
    """Yield the members, each with its client `url` and its `process`."""
    peers = {f"member{number}": f"http://127.0.0.1:{free_port()}" for number in range(size)}
    with contextlib.ExitStack() as stack:
        members = []
        for name, peer in peers.items():
            url = f"{'https' if tls else 'http'}://127.0.0.1:{free_port()}"
            command = [need("etcd"), "--name", name, "--data-dir", folder / name]
            command += ["--listen-client-urls", url, "--advertise-client-urls", url]
            command += ["--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer]
            command += ["--initial-cluster", ",".join(f"{key}={value}" for key, value in peers.items())]
            if tls:
                command += ["--cert-file", tls.server_cert, "--key-file", tls.server_key]
                command += ["--client-cert-auth", "--trusted-ca-file", tls.ca_file]
            env = {**os.environ, "ETCD_UNSUPPORTED_ARCH": "arm64"} if os.uname().machine == "aarch64" else None
            members.append(
                SimpleNamespace(url=url, process=stack.enter_context(running(command, folder / f"{name}.log", env=env)))
            )
        yield members
