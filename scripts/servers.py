"""Real, throwaway servers on loopback, for tests, examples and benchmarks.

Only the standard library is used, so that `scripts/services` runs before anything is installed.
"""

import base64
import contextlib
import hashlib
import itertools
import os
import random
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from pathlib import Path
from typing import Any, Self

HERE = Path(__file__).resolve().parent
AS_ROOT = os.geteuid() == 0
# Where install-servers puts them. Databases run as another user, who cannot enter root's home.
INSTALLED = (Path("/opt") if AS_ROOT else Path.home() / ".cache") / "learntrace-servers"


# Below those that the system gives out, as a server may take seconds to claim its port.
_PORTS = itertools.cycle(random.SystemRandom().sample(range(10_000, 32_768), 10_000))


def free_port() -> int:
    while True:
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", next(_PORTS))) as own:
            return own.getsockname()[1]


def find_program(name: str) -> str:
    path = os.pathsep.join([str(INSTALLED / "bin"), os.environ["PATH"], "/usr/sbin"])
    found = shutil.which(name, path=path)
    if found is None:
        raise SystemExit(f"{name} is not installed. scripts/install-servers installs it.")
    return found


class Server:
    """A process with a folder of its own. It keeps its port and data across restarts."""

    stop_signal = signal.SIGKILL
    drops_root = False

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix=f"learntrace-{type(self).__name__.lower()}-"))
        self.port = free_port()
        self.process: subprocess.Popen[bytes] | None = None
        self._user = "nobody" if AS_ROOT and self.drops_root else None
        if self._user:
            shutil.chown(self.folder, self._user)

    def prepare(self) -> None:
        """Makes the data folder, before the first start."""

    def command(self) -> list[str]:
        raise NotImplementedError

    def is_ready(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def start(self) -> None:
        self.launch()
        self.wait_until_ready()

    def launch(self) -> None:
        with (self.folder / "log").open("wb") as log:
            self.process = subprocess.Popen(
                self.command(),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self.folder,
                user=self._user,
                start_new_session=True,
            )

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + 180
        while not self.is_ready():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{type(self).__name__} did not start:\n{self.log()[-3000:]}")
            time.sleep(0.1)

    def stop(self) -> None:
        """Stops it as a crash would, with no time to tidy up."""
        if self.process and self.process.poll() is None:
            self.process.send_signal(self.stop_signal)
            self.thaw()
            self.process.wait()

    def freeze(self) -> None:
        self._signal_all(signal.SIGSTOP)

    def thaw(self) -> None:
        self._signal_all(signal.SIGCONT)

    def log(self) -> str:
        return (self.folder / "log").read_text(errors="replace")

    def run(self, *command: str | Path, **options: Any) -> None:
        done = subprocess.run(
            command, cwd=self.folder, user=self._user, capture_output=True, text=True, **options
        )
        if done.returncode:
            raise RuntimeError(f"{command[0]} failed:\n{(done.stdout + done.stderr)[-3000:]}")

    def __enter__(self) -> Self:
        try:
            self.prepare()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def _signal_all(self, number: int) -> None:
        if self.process and self.process.poll() is None:
            self.process.send_signal(number)
            # PostgreSQL's children each lead a process group of their own.
            listed = subprocess.run(
                ["ps", "-A", "-o", "pid=,ppid="], capture_output=True, text=True, check=True
            )
            for pid, parent in (map(int, line.split()) for line in listed.stdout.splitlines()):
                if parent == self.process.pid:
                    with contextlib.suppress(ProcessLookupError):
                        os.kill(pid, number)


class Kafka(Server):
    """One broker in KRaft mode. `properties` add to its configuration, or replace parts of it."""

    def __init__(self, properties: dict[str, str] | None = None) -> None:
        super().__init__()
        self.address = f"127.0.0.1:{self.port}"
        self.controller = controller = f"127.0.0.1:{free_port()}"
        self.cluster_id = base64.urlsafe_b64encode(b"\0" + os.urandom(15)).decode().rstrip("=")
        self.properties = {
            "process.roles": "broker,controller",
            "node.id": "1",
            "controller.quorum.voters": f"1@{controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"PLAINTEXT://{self.address},CONTROLLER://{controller}",
            "listener.security.protocol.map": (
                "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,SSL:SSL"
            ),
            "log.dirs": str(self.folder / "data"),
            "offsets.topic.replication.factor": "1",
            "offsets.topic.num.partitions": "1",
            "transaction.state.log.replication.factor": "1",
            "transaction.state.log.min.isr": "1",
            "group.initial.rebalance.delay.ms": "0",
            "group.min.session.timeout.ms": "1000",
            # After a kill, the new process waits this long for the old one's lease to end.
            "broker.session.timeout.ms": "3000",
            "broker.heartbeat.interval.ms": "500",
            "log.cleaner.dedupe.buffer.size": "4194304",
            **(properties or {}),
        }

    @staticmethod
    def java(main_class: str, *arguments: str) -> list[str]:
        # The quick compiler alone starts sooner, and leaves more of a small machine to the rest.
        tuning = ["-Xmx768m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
        return [find_program("java"), *tuning, "-cp", _kafka_class_path(), main_class, *arguments]

    def prepare(self) -> None:
        lines = [f"{name}={value}\n" for name, value in self.properties.items()]
        (self.folder / "server.properties").write_text("".join(lines))
        storage_tool = ["format", "-t", self.cluster_id, "--config", "server.properties"]
        self.run(*self.java("kafka.tools.StorageTool", *storage_tool))

    def command(self) -> list[str]:
        return self.java("kafka.Kafka", "server.properties")

    def is_ready(self) -> bool:
        return "Kafka Server started" in self.log()


class KafkaCluster(contextlib.ExitStack):
    """Three brokers, each a controller too."""

    def __init__(self) -> None:
        super().__init__()
        self.brokers = {number: Kafka() for number in (1, 2, 3)}
        self.address = ",".join(broker.address for broker in self.brokers.values())
        voters = ",".join(f"{number}@{one.controller}" for number, one in self.brokers.items())
        for number, broker in self.brokers.items():
            broker.cluster_id = self.brokers[1].cluster_id
            broker.properties |= {
                "node.id": str(number),
                "controller.quorum.voters": voters,
                "offsets.topic.replication.factor": "3",
                "broker.session.timeout.ms": "6000",
            }

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as stack:
            for broker in self.brokers.values():  # none is ready before a second one runs
                stack.callback(broker.__exit__)
                broker.prepare()
                broker.launch()
            for broker in self.brokers.values():
                broker.wait_until_ready()
            self.push(stack.pop_all())
        return self


def _kafka_class_path() -> str:
    pom = HERE / "kafka-pom.xml"
    cached = HERE.parent / ".cache" / f"kafka-{hashlib.sha256(pom.read_bytes()).hexdigest()[:12]}"
    if not cached.exists() or not all(map(os.path.exists, cached.read_text().split(os.pathsep))):
        cached.parent.mkdir(exist_ok=True)
        resolve = ["dependency:build-classpath", f"-Dmdep.outputFile={cached}"]
        subprocess.run([find_program("mvn"), "-q", "-B", "-f", pom, *resolve], check=True, stdout=2)
    return cached.read_text()


class Postgres(Server):
    """With its default durability."""

    stop_signal = signal.SIGQUIT
    drops_root = True

    def __init__(self) -> None:
        super().__init__()
        self.password = uuid.uuid4().hex
        self.url = f"postgresql://learntrace:{self.password}@127.0.0.1:{self.port}/postgres"

    def prepare(self) -> None:
        (self.folder / "password").write_text(self.password)
        account = ["--username=learntrace", "--pwfile=password", "--auth=scram-sha-256"]
        self.run(find_program("initdb"), "data", *account, "-E", "UTF8", "--no-locale", "--no-sync")

    def command(self) -> list[str]:
        listen = ["-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        return [find_program("postgres"), "-D", "data", *listen]

    def is_ready(self) -> bool:
        return "ready to accept connections" in self.log()


class PgBouncer(Server):
    """In transaction mode, before every database of one server."""

    drops_root = True

    def __init__(self, postgres: Postgres) -> None:
        super().__init__()
        self._postgres = postgres

    def url_of(self, direct_url: str) -> str:
        return direct_url.replace(f":{self._postgres.port}/", f":{self.port}/")

    def prepare(self) -> None:
        (self.folder / "users").write_text(f'"learntrace" "{self._postgres.password}"\n')
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={self._postgres.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\n"
            "unix_socket_dir =\nauth_type = scram-sha-256\nauth_file = users\n"
            "pool_mode = transaction\nserver_round_robin = 1\nserver_login_retry = 1\n"
        )

    def command(self) -> list[str]:
        return [find_program("pgbouncer"), "pgbouncer.ini"]


class MySQL(Server):
    drops_root = True
    daemon = "mysqld"
    options: tuple[str, ...] = ("--mysqlx=OFF", "--skip-log-bin", "--performance-schema=OFF")

    def __init__(self) -> None:
        super().__init__()
        password = uuid.uuid4().hex
        self.url = f"mysql://learntrace:{password}@127.0.0.1:{self.port}/mysql"
        self._data = ["--no-defaults", f"--datadir={self.folder / 'data'}"]
        (self.folder / "init.sql").write_text(
            f"CREATE USER IF NOT EXISTS learntrace@'127.0.0.1' IDENTIFIED BY '{password}';\n"
            "GRANT ALL ON *.* TO learntrace@'127.0.0.1' WITH GRANT OPTION;\n"
        )

    def prepare(self) -> None:
        self.run(find_program(self.daemon), *self._data, "--initialize-insecure")

    def command(self) -> list[str]:
        listen = ["--bind-address=127.0.0.1", f"--port={self.port}", "--skip-name-resolve"]
        files = [f"--socket={self.folder / 'socket'}", f"--init-file={self.folder / 'init.sql'}"]
        return [find_program(self.daemon), *self._data, *listen, *files, *self.options]

    def is_ready(self) -> bool:
        return "ready for connections" in self.log()


class MariaDB(MySQL):
    daemon = "mariadbd"
    options = ()

    def prepare(self) -> None:
        self.run(find_program("mariadb-install-db"), *self._data, "--skip-test-db")
