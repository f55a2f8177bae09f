"""A real S3-compatible server, SeaweedFS, on loopback."""

import json
import secrets
from contextlib import suppress

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from tests.support.compose import find_program
from tests.support.server import ManagedProcess, free_port, wait_for


class S3Server(ManagedProcess):
    """`settings` holds the environment variables that point the application at it."""

    def __init__(self, folder):
        weed = find_program("weed")
        home = folder / "s3"
        home.mkdir()
        keys = {"accessKey": secrets.token_hex(8), "secretKey": secrets.token_hex(16)}
        identity = {"name": "office", "credentials": [keys], "actions": ["Admin"]}
        (home / "keys.json").write_text(json.dumps({"identities": [identity]}))
        parts = ("master", "volume", "filer", "s3")
        ports = {f"{part}.port{kind}": free_port() for part in parts for kind in ("", ".grpc")}
        options = ports | {
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "dir": home,
            "master.peers": "none",
            "master.telemetry": "false",
            "master.volumeSizeLimitMB": 1000,
            "volume.max": 20,
            "s3": "true",
            "s3.config": home / "keys.json",
            "s3.port.iceberg": 0,
            "s3.localSocket": "s3.sock",
            "filer.localSocket": "filer.sock",
        }
        super().__init__([weed, "server", *(f"-{k}={v}" for k, v in options.items())], home / "log")
        address = f"http://127.0.0.1:{ports['s3.port']}"
        self.settings = {
            "APPRAISAL_S3_URL": f"{address}/county/appraisal",
            "APPRAISAL_S3_ACCESS_KEY": keys["accessKey"],
            "APPRAISAL_S3_SECRET_KEY": keys["secretKey"],
        }
        self.client = boto3.Session(*keys.values(), region_name="us-east-1").client(
            "s3", endpoint_url=address, config=Config(retries={"total_max_attempts": 1}, proxies={})
        )

    def make_bucket(self):
        def try_to_create():
            assert self.process.poll() is None, self.output()
            with suppress(BotoCoreError, ClientError):
                return self.client.create_bucket(Bucket="county")
            return None

        wait_for(try_to_create, pause=0.2)
