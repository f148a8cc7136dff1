"""A real Kubernetes control plane on loopback. Nodes are only objects, so pods get scheduled but never start."""

import base64
import http.client
import json
import secrets
import ssl
import subprocess
import time
import urllib.request
from collections import defaultdict
from pathlib import Path

from tests.support.processes import free_port, wait_until
from tests.support.programs import find
from trimtab.bus.processes import start_process

CONTROLLERS = ("deployment", "replicaset", "statefulset", "daemonset", "job", "garbagecollector", "resourcequota")
CLUSTER_WIDE = {
    "APIService",
    "ClusterRole",
    "ClusterRoleBinding",
    "CustomResourceDefinition",
    "Namespace",
    "Node",
    "PersistentVolume",
    "PriorityClass",
    "RuntimeClass",
    "StorageClass",
}
# The API server's own bookkeeping, which a reset leaves alone.
HOUSEKEEPING = ("/registry/leases/", "/registry/masterleases/", "/registry/ranges/", "/registry/servicecidrs/")


class Refused(Exception):
    def __init__(self, status, body):
        super().__init__(f"{status} {body}")
        self.status = status


def path_of(api_version, kind, name="", namespace=""):
    """Without a namespace, a named object is looked for in `default` and a list covers all namespaces."""
    plural = kind.lower() + ("es" if kind.endswith("s") else "s")
    namespace = "" if kind in CLUSTER_WIDE else namespace or ("default" if name else "")
    parts = ["apis" if "/" in api_version else "api", api_version, namespace and f"namespaces/{namespace}", plural]
    return "/" + "/".join(filter(None, [*parts, name]))


def path_to(obj):
    return path_of(obj["apiVersion"], obj["kind"], obj["metadata"]["name"], obj["metadata"].get("namespace", ""))


class ControlPlane:
    """etcd and the API server run from the start; the scheduler and the controllers run once a test asks for them.

    `kubeconfig` is the administrator's. `limited_kubeconfig` is that of user `app`, who may do nothing until granted.
    Pods need no service account, and new nodes get no taint.
    """

    def __init__(self, folder: Path):
        self.folder = folder
        self.port, self._etcd_port = free_port(), free_port()
        self.url = f"https://127.0.0.1:{self.port}"
        self.certificate = folder / "certs" / "apiserver.crt"
        self.tokens = {"admin": secrets.token_hex(16), "app": secrets.token_hex(16)}
        self.kubeconfig = folder / "kubeconfig"
        self.limited_kubeconfig = folder / "limited-kubeconfig"
        self._processes = {}
        self._connection = None

    def __enter__(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        subprocess.run([find("openssl"), "genrsa", "-out", "sa.key"], cwd=self.folder, check=True, capture_output=True)
        (self.folder / "tokens.csv").write_text('{admin},admin,1,"system:masters"\n{app},app,2\n'.format(**self.tokens))
        self.write_kubeconfig(self.kubeconfig, {"token": self.tokens["admin"]})
        self.write_kubeconfig(self.limited_kubeconfig, {"token": self.tokens["app"]})
        try:
            self._start_etcd()
            self.start_api_server()
            wait_until(lambda: len(self.list("v1", "Namespace")) == 4)
            self._pristine = set(self._stored_keys())
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for program in list(self._processes):
            self._stop(program)

    def write_kubeconfig(self, path, user, server=None):
        cluster = {"server": server or self.url, "certificate-authority": str(self.certificate)}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "local",
            "clusters": [{"name": "local", "cluster": cluster}],
            "users": [{"name": "user", "user": user}],
            "contexts": [{"name": "local", "context": {"cluster": "local", "user": "user"}}],
        }
        path.write_text(json.dumps(config))
        return path

    def start_api_server(self, wait=True):
        self._start(
            "kube-apiserver",
            f"--etcd-servers=http://127.0.0.1:{self._etcd_port}",
            *("--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", f"--secure-port={self.port}"),
            *("--endpoint-reconciler-type=none", "--cert-dir=certs", "--service-cluster-ip-range=10.96.0.0/24"),
            *("--token-auth-file=tokens.csv", "--authorization-mode=RBAC", "--feature-gates=WatchList=false"),
            "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
            f"--service-account-issuer={self.url}",
            *("--service-account-key-file=sa.key", "--service-account-signing-key-file=sa.key"),
        )
        if wait:
            wait_until(self.is_ready, timeout=180)

    def stop_api_server(self):
        self._stop("kube-apiserver")

    def start_scheduler(self, config=None, *flags):
        """(Re)start it. `config` holds fields of a KubeSchedulerConfiguration; its log is `log("kube-scheduler")`."""
        whole = {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "percentageOfNodesToScore": 100,
            **(config or {}),
            "clientConnection": {"kubeconfig": str(self.kubeconfig), "qps": 5000, "burst": 5000},
            "leaderElection": {"leaderElect": False},
        }
        (self.folder / "scheduler.json").write_text(json.dumps(whole))
        self._start("kube-scheduler", "--config=scheduler.json", "--secure-port=0", *flags)

    def stop_scheduler(self):
        self._stop("kube-scheduler")

    def start_controllers(self, controllers=CONTROLLERS):
        self._start(
            "kube-controller-manager",
            *(f"--kubeconfig={self.kubeconfig}", "--leader-elect=false", "--secure-port=0"),
            *("--kube-api-qps=1000", "--kube-api-burst=1000", f"--controllers={','.join(controllers)}"),
        )

    def stop_controllers(self):
        self._stop("kube-controller-manager")

    def log(self, program):
        return (self.folder / f"{program}.log").read_text(errors="replace")

    def reset(self, keep=()):
        """Stop the scheduler and the controllers, and remove all that tests made but what is named in `keep`.

        It deletes straight from etcd, since through the API a namespace takes seconds to go and a pod never does.
        """
        self.stop_scheduler()
        self.stop_controllers()
        if "kube-apiserver" not in self._processes:
            self.start_api_server()
        folders = defaultdict(list)
        stored = self._stored_keys()
        kept = self._pristine | {key for key in stored if key.rpartition("/")[2] in keep}
        for key in stored:
            if key not in kept and not key.startswith(HOUSEKEEPING):
                folders["/".join(key.split("/")[:3]) + "/"].append(key)
        for folder, keys in folders.items():
            if any(key.startswith(folder) for key in kept):
                for key in keys:
                    self._etcd("deleterange", key)
            else:
                self._etcd("deleterange", folder, prefix=True)

    def request(self, method, path, body=None, content_type="application/json"):
        """The decoded reply, or `Refused`. For one thread at a time."""
        headers = {"Authorization": f"Bearer {self.tokens['admin']}", "Content-Type": content_type}
        if self._connection is None or time.monotonic() - self._last_request > 30:
            trust = ssl.create_default_context(cafile=self.certificate)
            self._connection = http.client.HTTPSConnection("127.0.0.1", self.port, context=trust, timeout=120)
        self._last_request = time.monotonic()
        try:
            self._connection.request(method, path, None if body is None else json.dumps(body), headers)
            response = self._connection.getresponse()
            text = response.read().decode()
        except OSError:
            self._connection = None
            raise
        if response.status >= 300:
            raise Refused(response.status, text)
        return json.loads(text) if "json" in response.getheader("Content-Type", "") else text

    def create(self, obj):
        """A pod's status, which the API drops on creation, is written afterwards."""
        metadata = obj["metadata"]
        path = path_of(obj["apiVersion"], obj["kind"], namespace=metadata.get("namespace", "default"))
        created = self.request("POST", path, obj)
        if obj["kind"] == "Pod" and obj.get("status"):
            return self.patch(created, {"status": obj["status"]}, "status")
        if obj["kind"] == "CustomResourceDefinition":
            spec = obj["spec"]
            wait_until(
                lambda: self.serves(f"/apis/{spec['group']}/{spec['versions'][0]['name']}/{spec['names']['plural']}")
            )
        return created

    def get(self, api_version, kind, name, namespace=""):
        return self.request("GET", path_of(api_version, kind, name, namespace))

    def list(self, api_version, kind, namespace=""):
        items = self.request("GET", path_of(api_version, kind, namespace=namespace))["items"]
        return [{"apiVersion": api_version, "kind": kind, **item} for item in items]

    def patch(self, obj, change, subresource=""):
        path = f"{path_to(obj)}/{subresource}".rstrip("/")
        return self.request("PATCH", path, change, "application/merge-patch+json")

    def delete(self, obj):
        """At once: no kubelet is there to confirm that a pod has stopped."""
        return self.request("DELETE", path_to(obj), {"gracePeriodSeconds": 0, "propagationPolicy": "Background"})

    def create_namespace(self, name, labels=None):
        return self.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}})

    def create_node(self, name, cpu="4", memory="8Gi", pods=110, labels=None):
        metadata = {"name": name, "labels": {"kubernetes.io/hostname": name, **(labels or {})}}
        status = {
            "capacity": {"cpu": cpu, "memory": memory, "pods": str(pods)},
            "conditions": [{"type": "Ready", "status": "True"}],
        }
        return self.create({"apiVersion": "v1", "kind": "Node", "metadata": metadata, "status": status})

    def grant(self, rules):
        """Let user `app` do what these ClusterRole rules say."""
        group, name = "rbac.authorization.k8s.io", f"app-{secrets.token_hex(4)}"
        head = {"apiVersion": f"{group}/v1", "metadata": {"name": name}}
        self.create({**head, "kind": "ClusterRole", "rules": rules})
        role = {"apiGroup": group, "kind": "ClusterRole", "name": name}
        subjects = [{"apiGroup": group, "kind": "User", "name": "app"}]
        self.create({**head, "kind": "ClusterRoleBinding", "roleRef": role, "subjects": subjects})

    def serves(self, path):
        try:
            self.request("GET", path)
        except (OSError, Refused):
            return False
        return True

    def is_ready(self):
        for program in ("etcd", "kube-apiserver"):
            assert self._processes[program].poll() is None, self.log(program)[-2000:]
        return self.serves("/readyz")

    def _start_etcd(self):
        clients, peers = f"http://127.0.0.1:{self._etcd_port}", f"http://127.0.0.1:{free_port()}"
        self._start(
            "etcd",
            *("--data-dir=etcd", "--unsafe-no-fsync", "--logger=zap", f"--initial-cluster=default={peers}"),
            *(f"--listen-client-urls={clients}", f"--advertise-client-urls={clients}"),
            *(f"--listen-peer-urls={peers}", f"--initial-advertise-peer-urls={peers}"),
        )

    def _etcd(self, call, key, prefix=False, **options):
        bounds = {"key": key, "range_end": key[:-1] + chr(ord(key[-1]) + 1) if prefix else ""}
        body = {name: base64.b64encode(bound.encode()).decode() for name, bound in bounds.items()} | options
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"http://127.0.0.1:{self._etcd_port}/v3/kv/{call}", json.dumps(body).encode()) as reply:
            return json.load(reply)

    def _stored_keys(self):
        found = self._etcd("range", "/registry/", prefix=True, keys_only=True)["kvs"]
        return [base64.b64decode(entry["key"]).decode() for entry in found]

    def _start(self, program, *flags):
        self._stop(program)
        with (self.folder / f"{program}.log").open("wb") as log:
            self._processes[program] = start_process([find(program), *flags], cwd=self.folder, stdout=log, stderr=log)

    def _stop(self, program):
        # After a plain SIGTERM the API server lingers for many seconds.
        if process := self._processes.pop(program, None):
            process.kill()
            process.wait()
        if program == "kube-apiserver" and self._connection:
            self._connection.close()
            self._connection = None
