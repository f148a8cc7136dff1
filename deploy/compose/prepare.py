"""Gives each user of compose.yaml a password, once, and writes the NATS configuration from the chart's accounts.

Usage: prepare.py ACCOUNTS VOLUMES CLUSTER, where VOLUMES holds one mounted folder for each role, `config` and `data`.
"""

import os
import re
import secrets
import sys
from pathlib import Path

from trimtab_schemas.names import escape

NATS_UID = 10001
SERVER = """\
listen: "0.0.0.0:4222"
http: "127.0.0.1:8222"
# The streams have caps of their own, whose sum may exceed a small disk that they will never fill.
jetstream: {store_dir: "/data", max_file_store: 1TB}
authorization: {timeout: 10}
"""


def password_in(folder: Path) -> str:
    file = folder / "password"
    if not file.exists() or not file.read_text().strip():
        file.write_text(secrets.token_hex(20))
    return file.read_text().strip()


def prepare(accounts: Path, volumes: Path, cluster: str) -> None:
    # A watcher may run as the owner of its kubeconfig. What keeps a password private is who mounts its volume.
    os.umask(0o022)
    member = (accounts / "cluster.conf").read_text().replace("-@ID@", "").replace("@TOKEN@", escape(cluster))
    config = f"{SERVER}accounts: {{\n{(accounts / 'pipeline.conf').read_text()}\n{member}}}\n"
    config = re.sub(r"\$password\.([a-z-]+)", lambda user: f"'{password_in(volumes / user[1])}'", config)
    (volumes / "config" / "nats.conf").write_text(config)
    os.chown(volumes / "data", NATS_UID, NATS_UID)


if __name__ == "__main__":
    prepare(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
