"""Finds a cluster's address and credentials as kubectl does."""

import logging
import os
from pathlib import Path

import yaml
from kubernetes.aio.client import Configuration
from kubernetes.aio.config import ConfigException, load_incluster_config
from kubernetes.aio.config.kube_config import KubeConfigLoader, KubeConfigMerger

from trimtab.errors import InputError, TrimtabError


class _Complaints(logging.Handler):
    """The client library only logs a credential plugin's failure, and then goes on as an anonymous user."""

    def __init__(self) -> None:
        super().__init__(logging.ERROR)
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.messages.append(record.getMessage())


def _files(kubeconfig: Path | str | None) -> list[Path]:
    listed = str(kubeconfig or os.environ.get("KUBECONFIG") or "~/.kube/config")
    named = [Path(name).expanduser() for name in listed.split(os.pathsep) if name]
    found = [path for path in named if path.exists()]
    if not found and (kubeconfig or "KUBERNETES_SERVICE_HOST" not in os.environ):
        raise InputError(f"no kubeconfig at {listed}; name one with --kubeconfig or KUBECONFIG")
    return found


def _loader(files: list[Path], context: str | None) -> KubeConfigLoader:
    place = os.pathsep.join(map(str, files))
    try:
        merged = KubeConfigMerger(os.pathsep.join(str(path) for path in files if path.read_bytes().strip()))
        known = [entry["name"] for entry in merged.config.value["contexts"]] if merged.config else []
        # For kubectl the first file that sets a current context wins; for the library, the last.
        current = (config.get("current-context") for config in merged.config_files.values())
        context = context or next(filter(None, current), None)
        if context not in known:
            cause = f"has no context {context!r}" if context else "sets no current context; choose one with --context"
            raise InputError(f"{place} {cause} (it has: {', '.join(known) or 'none'})")
        return KubeConfigLoader(merged.config, active_context=context, config_base_path=None)
    except yaml.MarkedYAMLError as error:
        # The parser's own text would quote the line, which may hold a token.
        line = f" line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{place}{line}: not valid YAML") from None
    except (OSError, ValueError, TypeError, KeyError, AttributeError, yaml.YAMLError, ConfigException) as error:
        raise InputError(f"{place}: not a usable kubeconfig: {_without_contents(error)}") from None


def _without_contents(error: Exception) -> str:
    """The library names a faulty entry by printing it whole, credentials included."""
    return str(error).partition("/{")[0]


def context_name(kubeconfig: Path | str | None = None, context: str | None = None) -> str | None:
    """The context that would be used. None inside a pod that has no kubeconfig."""
    files = _files(kubeconfig)
    return str(_loader(files, context).current_context["name"]) if files else None


async def load(kubeconfig: Path | str | None, context: str | None) -> Configuration:
    """Read the files afresh and run any credential plugin, so that calling this again renews the credentials."""
    configuration = Configuration()
    files = _files(kubeconfig)
    if context and not files:
        raise InputError(f"there is no kubeconfig in which to find context {context!r}")
    complaints = _Complaints()
    logger = logging.getLogger(KubeConfigLoader.__module__)
    logger.addHandler(complaints)
    try:
        if files:
            await _loader(files, context).load_and_set(configuration)
        else:
            load_incluster_config(configuration)
    except (ConfigException, OSError, ValueError) as error:
        raise InputError(f"cannot load the cluster's credentials: {_without_contents(error)}") from None
    finally:
        logger.removeHandler(complaints)
    if complaints.messages:
        raise TrimtabError(f"the kubeconfig's credential plugin failed: {complaints.messages[0]}")
    return configuration
