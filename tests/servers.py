"""Real servers on loopback, for tests and benchmarks. Each can be stopped and started again."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import httpx
import psutil
from obstore.store import S3Store

ROOT = Path(__file__).parent.parent
PLM = Path(sys.executable).with_name("plm")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(condition, seconds=60):
    """The first true value of `condition()`. A refused connection counts as false."""
    deadline = time.monotonic() + seconds
    while True:
        with suppress(httpx.TransportError):
            if value := condition():
                return value
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.02)


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def find_program(name):
    """On the path, where Debian puts servers, or where `.ci/run` puts tools."""
    folders = [
        ROOT / ".peers/tools/sbin",
        os.environ["PATH"],
        "/usr/sbin",
        ROOT / ".peers/tools/bin",
        ROOT / ".peers/node/node_modules/.bin",
        *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True),
    ]
    return shutil.which(name, path=os.pathsep.join(map(str, folders)))


class Server:
    """A program in a process group of its own, with its output in `folder/log`."""

    stop_signal = signal.SIGTERM

    def __init__(self, command, folder, is_ready, **popen_options):
        self.command, self.folder, self.is_ready = command, Path(folder), is_ready
        self.popen_options = popen_options
        self.folder.mkdir(parents=True, exist_ok=True)
        self.process = None

    def launch(self):
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(
                [str(word) for word in self.command],
                cwd=self.folder,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **self.popen_options,
            )
        return self

    def wait_until_ready(self):
        eventually(lambda: self.process.poll() is not None or self.is_ready(), 120)
        assert self.process.poll() is None, self.log()
        return self

    def start(self):
        return self.launch().wait_until_ready()

    def stop(self):
        if self.process and self.process.poll() is None:
            self.process.send_signal(self.stop_signal)
            try:
                self.process.wait(30)
            except subprocess.TimeoutExpired:
                self.kill()

    def kill(self):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def log(self):
        time.sleep(0.05)  # The service writes its lines in batches.
        return (self.folder / "log").read_text(errors="replace")

    def processes(self):
        main = psutil.Process(self.process.pid)
        return [main, *main.children(recursive=True)]

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.stop()
            raise

    def __exit__(self, *exception):
        self.stop()


class Service(Server):
    """`plm serve`. Each setting is a PLM_* variable; `env` holds any others."""

    def __init__(self, folder, env=None, command=(PLM, "serve"), **settings):
        self.port = port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        self.client = httpx.Client(base_url=self.url, timeout=120, trust_env=False)
        settings = {"port": port, "data_dir": Path(folder) / "data", **settings}
        self.env = {
            **{
                name: value
                for name, value in os.environ.items()
                if name[:4] not in ("PLM_", "AWS_")
            },
            **{f"PLM_{name.upper()}": str(value) for name, value in settings.items()},
            **(env or {}),
        }
        super().__init__(
            command, folder, lambda: self.client.get("/healthz").is_success, env=self.env
        )

    def events(self):
        return [json.loads(line) for line in self.log().splitlines()]


class Nginx(Server):
    """The gateway of `deploy/nginx.conf` in front of a service. `url` includes its prefix.

    With `dns_port` it asks a DNS server on loopback for the service's address.
    """

    def __init__(self, folder, service, dns_port=None):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}/plm"
        site = (ROOT / "deploy/nginx.conf").read_text()
        resolver = f"resolver 127.0.0.1:{dns_port} valid=1s;" if dns_port else ""
        server = f"plm:{service.port} resolve" if dns_port else f"127.0.0.1:{service.port}"
        site = re.sub("resolver .*;", resolver, site).replace("plm:8000 resolve", server)
        site = site.replace("listen 8080", f"listen 127.0.0.1:{self.port}")
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        folders = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
        command = [find_program("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
        super().__init__(
            command, folder, lambda: httpx.get(f"{self.url}/healthz", trust_env=False).is_success
        )
        (self.folder / "nginx.conf").write_text(
            "daemon off; master_process off; user nobody nogroup; pid nginx.pid; events {}"
            f"http {{ access_log off; {folders}\n{site} }}"
        )


class Postgres(Server):
    stop_signal = signal.SIGINT  # A fast shutdown, which does not wait for clients.

    def __init__(self):
        # PostgreSQL will not run as root, and its user cannot enter pytest's folders.
        user = "nobody" if os.geteuid() == 0 else None
        self._temporary = tempfile.TemporaryDirectory(prefix="plm-postgres-")
        folder, self.port = self._temporary.name, free_port()
        if user:
            shutil.chown(folder, user)
        initdb = [find_program("initdb"), "-D", "db", "-U", "plm", "-A", "trust", "-E", "UTF8"]
        subprocess.run([*initdb, "-N"], cwd=folder, user=user, check=True, capture_output=True)
        command = [find_program("postgres"), "-D", "db", "-h", "127.0.0.1", "-p", self.port]
        super().__init__([*command, "-k", ""], folder, self._accepts_clients, user=user)

    def new_database(self):
        """The URL of an empty database."""
        name = f"plm_{time.time_ns()}"
        self._run("createdb", name).check_returncode()
        return f"postgresql://plm@127.0.0.1:{self.port}/{name}"

    def _accepts_clients(self):
        return self._run("pg_isready").returncode == 0

    def _run(self, program, *arguments):
        address = ["-h", "127.0.0.1", "-p", str(self.port), "-U", "plm"]
        return subprocess.run([find_program(program), *address, *arguments], capture_output=True)


class PgBouncer(Server):
    """In transaction mode, handing each transaction to the next of a few server connections."""

    def __init__(self, postgres):
        self.port = free_port()
        folder = postgres.folder / f"pgbouncer-{self.port}"
        command = [find_program("pgbouncer"), "pgbouncer.ini"]
        super().__init__(
            command, folder, lambda: "process up" in self.log(), **postgres.popen_options
        )
        (folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port} user=plm\n[pgbouncer]\n"
            f"listen_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\ndefault_pool_size = 5\n"
            "server_round_robin = 1\n"
        )


class S3(Server):
    """SeaweedFS. `env` holds the variables that a client needs."""

    stop_signal = signal.SIGKILL  # It takes ten seconds to stop by itself.

    def __init__(self, folder):
        keys = {"AWS_ACCESS_KEY_ID": "plm", "AWS_SECRET_ACCESS_KEY": "only-for-tests"}
        ports = {
            f"{part}.port{kind}": free_port()
            for part in ("master", "volume", "filer", "s3")
            for kind in ("", ".grpc")
        }
        self._filer = f"http://127.0.0.1:{ports['filer.port']}"
        self._endpoint = f"http://127.0.0.1:{ports['s3.port']}"
        self.env = {**keys, "AWS_ENDPOINT": self._endpoint, "AWS_ALLOW_HTTP": "true"}
        command = [
            *(find_program("weed"), "server", "-s3", "-dir=.", "-ip=127.0.0.1"),
            *("-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-volume.max=200"),
            *(
                "-master.peers=none",
                "-s3.port.iceberg=0",
                *(f"-{name}={port}" for name, port in ports.items()),
            ),
        ]
        super().__init__(command, folder, self._takes_files, env=os.environ | keys)

    def new_prefix(self):
        """The URL of an empty folder."""
        return f"s3://plm/{time.time_ns()}"

    def _takes_files(self):
        with httpx.Client(trust_env=False) as client:
            client.get(self._endpoint)
            if not client.put(f"{self._filer}/buckets/plm/ready", content=b"1" * 4096).is_success:
                return False
        # The first write through S3 takes seconds, which the service would take for an outage.
        keys = {name.lower(): value for name, value in self.env.items() if "_KEY" in name}
        store = S3Store("plm", endpoint=self._endpoint, client_options={"allow_http": True}, **keys)
        store.put("ready", b"1" * 4096)
        return True
