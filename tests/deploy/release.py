"""Does for a rendered chart what kubelet would: fills volumes and variables, starts pods, and probes them."""

import base64
import re

from tests.deploy.chart import pods
from tests.support.processes import wait_until
from trimtab.bus.settings import BusSettings

NODE = "node-1"


class Release:
    def __init__(self, host, objects, secrets=None):
        """`secrets` are those that the user supplies, as texts by name and key."""
        self.host, self.objects, self.pods = host, objects, pods(objects)
        self.data = {("Secret", name): data for name, data in (secrets or {}).items()}
        for each in objects.values():
            if each["kind"] in ("Secret", "ConfigMap"):
                decode = str if each["kind"] == "ConfigMap" else lambda text: base64.b64decode(text).decode()
                self.data[each["kind"], each["metadata"]["name"]] = {k: decode(v) for k, v in each["data"].items()}

    @property
    def passwords(self):
        return self.data["Secret", "trimtab-nats"]

    def login(self, user, **more):
        (file := self.host.folder / f"{user}.password").write_text(self.passwords[user])
        return BusSettings(self.url, user=user, password_file=file, **more)

    def start_nats(self):
        nats = self.start("nats")
        service = self.objects["Service/nats"]
        (port,) = service["spec"]["ports"]
        address = f"127.0.0.1:{nats.ports[self.port('nats', port['targetPort'])]}"
        self.host.addresses["{name}.{namespace}.svc:{port}".format(**service["metadata"], port=port["port"])] = address
        self.url = f"nats://{address}"
        self.wait_until_ready("nats", nats)
        return nats

    def start(self, component, **more_env):
        pod = self.pods[component]
        (container,) = pod["containers"]
        env = {}
        for variable in container.get("env", ()):
            env[variable["name"]] = self._value(variable, env)
        volumes = {volume["name"]: volume for volume in pod["volumes"]}
        mounts = {
            mount["mountPath"]: self._fill(f"{component}-{len(self.host.containers)}", mount["name"], volumes)
            for mount in container["volumeMounts"]
        }
        words = [_expand(word, env) for word in [*container.get("command", ["trimtab"]), *container.get("args", ())]]
        return self.host.run(component, words, env, mounts, more_env)

    def port(self, component, name):
        (container,) = self.pods[component]["containers"]
        return next(port["containerPort"] for port in container["ports"] if port["name"] == name)

    def wait_until_ready(self, component, running):
        for kind in ("startupProbe", "livenessProbe", "readinessProbe"):
            probe = self.pods[component]["containers"][0][kind]
            if "exec" in probe:
                wait_until(lambda probe=probe: running.succeeds(probe["exec"]["command"]))
            else:
                running.wait_for(self.port(component, probe["httpGet"]["port"]), probe["httpGet"]["path"])

    def _value(self, variable, earlier):
        match variable:
            case {"valueFrom": {"secretKeyRef": {"name": name, "key": key}}}:
                return self.data["Secret", name][key]
            case {"valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}}:
                return NODE
        return _expand(variable["value"], earlier)

    def _fill(self, pod, name, volumes):
        volume = volumes.get(name, {})
        if "hostPath" in volume:
            return volume["hostPath"]["path"]
        folder = self.host.volume(f"{pod}/{name}")
        for source in volume.get("projected", {}).get("sources", [volume]):
            for field, kind in (("secret", "Secret"), ("configMap", "ConfigMap")):
                if named := source.get(field):
                    data = self.data[kind, named.get("name") or named["secretName"]]
                    for item in named.get("items") or [{"key": key, "path": key} for key in data]:
                        (folder / item["path"]).write_text(data[item["key"]])
        return folder


def _expand(text, env):
    return re.sub(r"\$\$|\$\(([^)]+)\)", lambda found: env.get(found[1], found[0]) if found[1] else "$", text)


def service_account_kubeconfig(plane, objects, folder):
    """With a token of the ServiceAccount that the watcher's pod names."""
    namespace = objects["Deployment/watcher"]["metadata"]["namespace"]
    path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{pods(objects)['watcher']['serviceAccountName']}/token"
    token = plane.request("POST", path, {"spec": {}})["status"]["token"]
    return plane.write_kubeconfig(folder / f"{namespace}.kubeconfig", {"token": token})
