"""A real `heartfuse serve --http` process on a free loopback port."""

import os
import re
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass

from . import heartfuse_command


@dataclass
class HttpServer:
    process: subprocess.Popen
    url: str


@contextmanager
def http_server(*options, token=""):
    command = heartfuse_command("serve", "--http", "--port", "0", *options)
    environment = os.environ | {"HEARTFUSE_TOKEN": token}
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        try:
            line = process.stdout.readline()
            assert line.startswith("Serving"), line
            yield HttpServer(process, re.search(r"http://\S+", line)[0])
        finally:
            process.kill()
