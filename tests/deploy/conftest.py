import subprocess

import pytest

from tests.deploy.host import Host
from tests.support.programs import find


@pytest.fixture
def host(tmp_path):
    with Host(tmp_path) as host:
        yield host


@pytest.fixture(scope="session")
def tls(tmp_path_factory):
    """A folder laid out as a kubernetes.io/tls Secret. The certificate is its own CA, and suits either end."""
    folder = tmp_path_factory.mktemp("tls")
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout tls.key -out tls.crt -days 2"
    names = "-subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([find("openssl"), *request.split(), *names.split()], cwd=folder, check=True, capture_output=True)
    (folder / "ca.crt").write_bytes((folder / "tls.crt").read_bytes())
    return folder
