"""Helm, and the sets of values that the tests try."""

import json
import subprocess
from pathlib import Path

import yaml

from tests.support.programs import find

ROOT = Path(__file__).parents[2]
CHART = ROOT / "deploy/helm/trimtab"
PEER = {"ipBlock": {"cidr": "192.0.2.0/24"}}
EXTERNAL = {"external": {"url": "tls://nats.example:4222"}, "credentials": {"existingSecret": "bus"}}
MODES = {
    "default": {},
    "everything": {
        "members": ["edge.eu"],
        "listenHost": "::",
        "image": {"digest": "sha256:" + "0" * 64, "pullSecrets": ["pull"]},
        "defaults": {"settings": {"log-level": "debug"}, "nodeSelector": {"pool": "tools"}},
        "watcher": {"replicas": 2, "env": [{"name": "TRIMTAB_HISTORY", "value": "7d"}]},
        "estimator": {"extender": {"enabled": True, "allowFrom": [PEER], "clusterIP": "10.96.0.20"}},
        "burstPolicy": {"config": {"clusterStrategy": {"policy": "auto"}}},
        "web": {"expose": True, "ingress": {"host": "page.example", "className": "inner", "tlsSecretName": "page"}},
        "agent": {"enabled": True},
        "nats": {
            "tls": {"serverSecret": "tls", "caSecret": "tls"},
            "bundled": {"expose": {"type": "LoadBalancer"}, "allowFrom": [PEER], "storageClassName": "fast"},
        },
        "monitoring": {"podMonitor": True, "prometheusRule": True, "dashboard": True, "labels": {"release": "metrics"}},
    },
    "hub": {"watcher": {"enabled": False}, "members": ["a", "b"], "nats": {"credentials": {"existingSecret": "bus"}}},
    "external": {"nats": {**EXTERNAL, "credentials": {"existingSecret": "bus", "kind": "creds"}}},
    "certificates": {"nats": {**EXTERNAL, "credentials": {"kind": "none"}, "tls": {"clientSecret": "client"}}},
    "member": {"mode": "member", "cluster": "edge.eu", "agent": {"enabled": True}, "nats": EXTERNAL},
}


class HelmFailed(Exception):
    pass


def helm(*arguments, values=None):
    command = [find("helm"), *map(str, arguments), *([] if values is None else ["--values=-"])]
    done = subprocess.run(command, input=json.dumps(values), capture_output=True, text=True, timeout=200)
    if done.returncode:
        raise HelmFailed(done.stdout + done.stderr)
    return done.stdout


def by_name(manifests):
    objects = filter(None, yaml.load_all(manifests, yaml.CSafeLoader))
    return {f"{each['kind']}/{each['metadata']['name'].split('trimtab-')[-1]}": each for each in objects}


def render(values):
    """The objects, under names such as `Deployment/watcher`."""
    return by_name(helm("template", "trimtab", CHART, "--namespace=trimtab", values=values))


def install(plane, namespace, values):
    """Install or upgrade, and return the objects as `render` does."""
    where = (f"--namespace={namespace}", f"--kubeconfig={plane.kubeconfig}")
    release = helm("upgrade", "--install", "trimtab", CHART, "--create-namespace", "-ojson", *where, values=values)
    return by_name(json.loads(release)["manifest"])


def pods(objects):
    """Each pod spec, by component."""
    templates = {name: each.get("spec", {}).get("template") for name, each in objects.items()}
    return {name.partition("/")[2]: template["spec"] for name, template in templates.items() if template}
