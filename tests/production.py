"""The production mode as processes: the commands of docker-compose.yml on free loopback ports."""

import contextlib
import json
import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx
import s3fs

from tests.harness import TRAJECTA, Api, Process, environment, free_port, read_only, wait_until

ROOT = Path(__file__).parent.parent


def compose_config(**variables):
    command = ["docker-compose", "--env-file", os.devnull, "config", "--format", "json"]
    env = environment() | variables
    return subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)


def postgres_tool(name):
    return shutil.which(name) or max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))


class Production:
    def __init__(self, folder, workers=1, s3=False, **settings):
        self.folder, self.processes, self._wanted = folder / "data", {}, (workers, s3)
        self._logs, self.password, self.port = folder, secrets.token_hex(8), free_port()
        self._ports = {"8000": self.port, "5432": free_port(), "6379": free_port()}
        text = compose_config(POSTGRES_PASSWORD=self.password, REDIS_PASSWORD=self.password).stdout
        for container, port in self._ports.items():
            for before in ('"', "postgres:", "redis:", "127.0.0.1:"):
                local = before if before == '"' else "127.0.0.1:"
                for after in '"/':
                    text = text.replace(f"{before}{container}{after}", f"{local}{port}{after}")
        self.compose = json.loads(text.replace("0.0.0.0", "127.0.0.1"))["services"]
        self.env = (
            environment(data_dir=self.folder, **settings) | self.compose["api"]["environment"]
        )

    def __enter__(self):
        workers, s3 = self._wanted
        self._cleanup = contextlib.ExitStack()
        with contextlib.ExitStack() as on_failure:
            on_failure.push(self)
            self._start_postgres()
            self._start("redis", [*self.compose["redis"]["command"], "--bind", "127.0.0.1"])
            wait_until(lambda: self.is_healthy("redis"))
            if s3:
                self._start_s3()
            self.command(*self.compose["migrate"]["command"])
            self.api = self.client("first")
            self._start("api", [*TRAJECTA, *self.compose["api"]["command"]], self.env)
            self.add_workers(workers)
            on_failure.pop_all()
        return self

    def __exit__(self, *_):
        for name, process in reversed(self.processes.items()):
            if name == "postgres":  # so that it frees its shared memory
                process.signal(signal.SIGQUIT)
                process.popen.wait()
            process.kill()
        self._cleanup.close()

    def command(self, *arguments):
        done = subprocess.run([*TRAJECTA, *arguments], env=self.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def client(self, name):
        key = self.command("keys", "create", name)
        return self._cleanup.enter_context(
            Api(self.port, headers={"Authorization": f"Bearer {key}"})
        )

    def add_workers(self, count):
        for _ in range(count):
            name = f"worker{len(self.workers) + 1}"
            self._start(name, [*TRAJECTA, *self.compose["worker"]["command"]], self.env)
        ready = f"trajecta_workers {len(self.workers)}.0"
        wait_until(lambda: self.api.answers("/healthz"), pause=0.2)
        wait_until(lambda: ready in self.api.get("/metrics").text, 180, 0.2)

    @property
    def workers(self):
        return [process for name, process in self.processes.items() if name.startswith("worker")]

    @property
    def database_url(self):
        return self.env["TRAJECTA_DATABASE_URL"]

    def family(self):
        return [each for p in (self.processes["api"], *self.workers) for each in p.family()]

    def logs(self):
        return "".join(p.log.read_text() for p in (self.processes["api"], *self.workers))

    def is_healthy(self, name):
        _, *command = self.compose[name]["healthcheck"]["test"]
        env = self.env | self.compose[name]["environment"]
        env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}"
        return subprocess.run(command, env=env, capture_output=True).returncode == 0

    def _start(self, name, command, env=None, **options):
        self.processes[name] = Process(command, self._logs / f"{name}.log", env, **options)

    def _start_postgres(self):
        home = Path(self._cleanup.enter_context(tempfile.TemporaryDirectory()))
        (home / "password").write_text(self.password)
        user = {"user": "postgres"} if os.geteuid() == 0 else {}  # it refuses to run as root
        if user:
            for path in (home, home / "password"):
                shutil.chown(path, "postgres")
        create = [
            postgres_tool("initdb"),
            "-N",
            "-U",
            "trajecta",
            "-A",
            "scram-sha-256",
            "-E",
            "UTF8",
        ]
        subprocess.run(
            [*create, "--pwfile=password", "db"], cwd=home, check=True, capture_output=True, **user
        )
        address = ["-h", "127.0.0.1", "-p", self._ports["5432"], "-k", ""]
        self._start("postgres", [postgres_tool("postgres"), "-D", "db", *address], cwd=home, **user)
        wait_until(lambda: self.is_healthy("postgres"))
        self.sql("CREATE DATABASE trajecta", "postgres")

    def sql(self, statement, database="trajecta"):
        url = f"{self.database_url.rpartition('/')[0]}/{database}"
        return subprocess.check_output(["psql", "-Atc", statement, url], text=True).strip()

    @contextlib.contextmanager
    def store_refusing(self, *actions):
        if not hasattr(self, "s3"):
            with read_only(self.folder / "artifacts"):
                yield
            return
        rule = {"Effect": "Deny", "Principal": "*", "Resource": "arn:aws:s3:::patients/*"}
        policy = {
            "Version": "2012-10-17",
            "Statement": [rule | {"Action": [f"s3:{a}" for a in actions]}],
        }
        self.s3.call_s3("put_bucket_policy", Bucket="patients", Policy=json.dumps(policy))
        try:
            yield
        finally:
            self.s3.call_s3("delete_bucket_policy", Bucket="patients")

    def stored_files(self):
        """As paths within the file store."""
        if hasattr(self, "s3"):
            return {path.removeprefix("patients/trajecta/") for path in self.s3.find("patients")}
        root = self.folder / "artifacts"
        return {str(path.relative_to(root)) for path in root.glob("*/*")}

    def _start_s3(self):
        (store := self._logs / "s3").mkdir()
        parts = ("master", "volume", "filer", "s3")
        ports = {f"{part}.port{kind}": free_port() for part in parts for kind in ("", ".grpc")}
        options = [f"-{name}={port}" for name, port in ports.items()]
        options += ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3.ip.bind=127.0.0.1", "-s3"]
        options += [
            "-master.telemetry=false",
            "-s3.port.iceberg=0",
            "-master.volumeSizeLimitMB=256",
        ]
        url = f"http://127.0.0.1:{ports['s3.port']}"
        keys = {"AWS_ACCESS_KEY_ID": "trajecta", "AWS_SECRET_ACCESS_KEY": self.password}
        # The service's own account is no administrator's, which no policy would bind.
        accounts = {"admin": ["Admin"], "trajecta": ["Read", "Write", "List"]}
        identities = [
            {
                "name": name,
                "actions": may,
                "credentials": [{"accessKey": name, "secretKey": self.password}],
            }
            for name, may in accounts.items()
        ]
        (config := self._logs / "s3.json").write_text(json.dumps({"identities": identities}))
        options += [f"-dir={store}", "-volume.max=30", f"-s3.config={config}"]
        self._start("s3", ["weed", "server", *options], environment())
        self.env |= keys | {
            "AWS_ENDPOINT_URL": url,
            "TRAJECTA_ARTIFACT_URL": "s3://patients/trajecta",
        }
        self.env |= {"AWS_EC2_METADATA_DISABLED": "true", "AWS_DEFAULT_REGION": "us-east-1"}

        def answers():
            with contextlib.suppress(httpx.TransportError):
                return httpx.get(url, trust_env=False)

        wait_until(answers, pause=0.2)
        self.s3 = s3fs.S3FileSystem(
            key="admin",
            secret=self.password,
            endpoint_url=url,
            client_kwargs={"region_name": "us-east-1"},
            use_listings_cache=False,
        )
        self.s3.mkdir("patients")


def certificate(folder):
    """The paths of a new one for localhost, signed by itself, and of its key."""
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost"
    request += " -addext subjectAltName=DNS:localhost -keyout key.pem -out certificate.pem"
    subprocess.run(request.split(), cwd=folder, check=True, capture_output=True)
    return folder / "certificate.pem", folder / "key.pem"


NGINX = """
daemon off; pid {folder}/nginx.pid; error_log stderr; events {{}}
http {{
  access_log off; client_body_temp_path {folder}; proxy_temp_path {folder};
  server {{
    listen 127.0.0.1:{port} ssl;
    ssl_certificate {folder}/certificate.pem; ssl_certificate_key {folder}/key.pem;
    client_max_body_size 0; proxy_request_buffering off; proxy_buffering off;
    proxy_set_header Host $http_host; proxy_http_version 1.1;
    location / {{ proxy_pass http://127.0.0.1:{to}; }}
  }}
}}
"""


@contextlib.contextmanager
def tls_proxy(folder, to):
    """nginx in front of a port, with a certificate of its own making. Yields its address."""
    certificate(folder)
    (settings := folder / "nginx.conf").write_text(
        NGINX.format(folder=folder, port=(port := free_port()), to=to)
    )
    proxy = Process(["nginx", "-c", settings], folder / "nginx.log")
    try:
        wait_until((folder / "nginx.pid").exists)
        yield f"https://127.0.0.1:{port}"
    finally:
        proxy.kill()
