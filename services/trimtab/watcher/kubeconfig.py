"""Finds a cluster's address and credentials as kubectl does."""

# The library leaves its loaders and transport without annotations.
# mypy: disable-error-code="no-untyped-call"

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import yaml
from kubernetes.aio.client import Configuration
from kubernetes.aio.config import ConfigException, load_incluster_config
from kubernetes.aio.config.kube_config import KubeConfigLoader, KubeConfigMerger

from trimtab.errors import InputError, TrimtabError


class Access(NamedTuple):
    configuration: Configuration
    headers: list[tuple[str, str]]


class _Complaints(logging.Handler):
    """The client library only logs a credential plugin's failure, and then goes on as an anonymous user."""

    def __init__(self) -> None:
        super().__init__(logging.ERROR)
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.messages.append(record.getMessage())


def _in_a_pod() -> bool:
    return "KUBERNETES_SERVICE_HOST" in os.environ


def _files(kubeconfig: Path | str | None, *, optional: bool = False) -> list[Path]:
    listed = str(kubeconfig or os.environ.get("KUBECONFIG") or "~/.kube/config")
    named = [Path(name).expanduser() for name in listed.split(os.pathsep) if name]
    found = [path for path in named if path.exists()]
    if not found and not optional and (kubeconfig or not _in_a_pod()):
        raise InputError(f"no kubeconfig at {listed}; name one with --kubeconfig or KUBECONFIG")
    return found


def _merge(files: list[Path]) -> tuple[KubeConfigMerger, list[str]]:
    """The files as one, and the names of its contexts."""
    merged = KubeConfigMerger(os.pathsep.join(str(path) for path in files if path.read_bytes().strip()))
    return merged, [str(entry["name"]) for entry in merged.config.value["contexts"]] if merged.config else []


def _current(merged: KubeConfigMerger) -> str | None:
    """For kubectl the first file that sets a current context wins; for the library, the last."""
    return next(filter(None, (config.get("current-context") for config in merged.config_files.values())), None)


def _loader(files: list[Path], context: str | None) -> KubeConfigLoader:
    with _faults_of(files) as place:
        merged, known = _merge(files)
        context = context or _current(merged)
        if context not in known:
            cause = f"has no context {context!r}" if context else "sets no current context; choose one with --context"
            raise InputError(f"{place} {cause} (it has: {', '.join(known) or 'none'})")
        return KubeConfigLoader(merged.config, active_context=context, config_base_path=None)


@contextmanager
def _faults_of(files: list[Path]) -> Iterator[str]:
    place = os.pathsep.join(map(str, files))
    try:
        yield place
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


def has_cluster(kubeconfig: Path | str | None = None) -> bool:
    """Whether there is a cluster to watch when no context is named. A kubeconfig that is named must exist."""
    if not (files := _files(kubeconfig, optional=not kubeconfig)):
        return _in_a_pod()
    with _faults_of(files):
        return _current(_merge(files)[0]) is not None


def context_names(kubeconfig: Path | str | None = None) -> list[str]:
    files = _files(kubeconfig)
    with _faults_of(files):
        return _merge(files)[1]


async def load(kubeconfig: Path | str | None, context: str | None) -> Access:
    """Read the files afresh and run any credential plugin, so that calling this again renews the credentials."""
    access = Access(Configuration(), [])
    files = _files(kubeconfig)
    if context and not files:
        raise InputError(f"there is no kubeconfig in which to find context {context!r}")
    complaints = _Complaints()
    logger = logging.getLogger(KubeConfigLoader.__module__)
    logger.addHandler(complaints)
    try:
        if files:
            loader = _loader(files, context)
            await loader.load_and_set(access.configuration)
            access.headers.extend(_impersonation(loader._user.value if loader._user else {}))
        else:
            load_incluster_config(access.configuration)
    except (ConfigException, OSError, ValueError) as error:
        raise InputError(f"cannot load the cluster's credentials: {_without_contents(error)}") from None
    finally:
        logger.removeHandler(complaints)
    if complaints.messages:
        raise TrimtabError(f"the kubeconfig's credential plugin failed: {complaints.messages[0]}")
    return access


def _impersonation(user: dict[str, Any]) -> list[tuple[str, str]]:
    """The library ignores these fields, and so would act with other rights than kubectl does."""
    headers = [("User", user.get("as")), ("Uid", user.get("as-uid"))]
    headers += [("Group", group) for group in user.get("as-groups") or ()]
    extras = (user.get("as-user-extra") or {}).items()
    headers += [(f"Extra-{quote(key, safe='')}", value) for key, values in extras for value in values]
    return [(f"Impersonate-{name}", str(value)) for name, value in headers if value]
