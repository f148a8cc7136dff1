"""The `trimtab` entry point. Only the module of the command that was asked for is imported."""

import importlib
import io
import os
import sys
from collections.abc import Callable, Collection, Sequence
from typing import Annotated, Any

import typer

from trimtab.cli.settings import SettingsCommand, with_settings
from trimtab.errors import TrimtabError

COMMANDS = {
    "demo": "Send a seeded sample fleet through the real pipeline, and print the answers.",
    "recommend": "Say what each container should request.",
    "fit": "Say how many replicas fit, where, and why no more.",
    "plan": "Name the nodes that can go once the advice is applied.",
    "patch": "Write the advice into manifests.",
    "backtest": "Show how the advice would have done on past usage.",
    "up": "Run every worker but the agent, with a private nats-server unless --nats is given.",
    "load": "Publish snapshots or usage files into a running pipeline.",
    "status": "Show the workers, their lag, and the freshness of each cluster.",
    "forget": "Remove a cluster's objects from a running pipeline, and free its name.",
    "record": "Save a pipeline's state and events to a file.",
    "replay": "Run a recording through the workers again.",
}
WORKERS = {
    "watcher": "Publish one cluster's objects and usage, and keep its Recommendations.",
    "recommender": "Keep usage history, and size each container.",
    "estimator": "Model each cluster; answer fit, placement, advice and plans.",
    "burst-policy": "Grant CPU burst to each node's containers.",
    "agent": "Apply one node's grants to its cgroups.",
    "web": "Serve the read-only page.",
}


def _not_loaded() -> None:
    """Holds a command's place in the list."""


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"trimtab {version('trimtab')}")
        raise typer.Exit


def _root(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Sizes, fit and CPU burst for Kubernetes.

    Each option is also a TRIMTAB_* variable and a key of the file given with --config.
    """


def _group(summaries: dict[str, str], module_prefix: str, loaded: Collection[str], **options: Any) -> typer.Typer:
    group = typer.Typer(no_args_is_help=True, add_completion=False, rich_markup_mode=None, **options)
    for name, summary in summaries.items():
        command: Callable[..., Any] = _not_loaded
        if name in loaded:
            module = importlib.import_module(f"trimtab.cli.{module_prefix}{name.replace('-', '_')}")
            command = with_settings(module.command, lambda: list(every_command().values()))
        passes_on = {"ignore_unknown_options": name in ("up", "replay")}
        text = command.__doc__ or summary
        group.command(name, short_help=summary, help=text, cls=SettingsCommand, context_settings=passes_on)(command)
    return group


def build(words: Sequence[str] | None) -> Any:
    """The command tree, with the command that `words` name loaded, or with all of them."""
    commands = COMMANDS if words is None else words[:1]
    workers = WORKERS if words is None else words[1:2] if "run" in commands else ()
    app = _group(COMMANDS, "", commands, callback=_root, context_settings={"help_option_names": ["-h", "--help"]})
    app.add_typer(_group(WORKERS, "run_", workers), name="run", help="Run one worker.")
    return typer.main.get_command(app)


def every_command() -> dict[str, SettingsCommand]:
    commands = dict(build(None).commands)
    workers = commands.pop("run").commands
    return commands | {f"run {name}": command for name, command in workers.items()}


def run_command(*words: str) -> None:
    """Run another command in this process."""
    build(words)(words, prog_name="trimtab", standalone_mode=False)


def main() -> None:
    # No engine multiplies large matrices, and idle BLAS threads slow the start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        build(sys.argv[1:])(prog_name="trimtab")
    except TrimtabError as error:
        print(f"trimtab: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
    except OSError as error:
        print(f"trimtab: {error}", file=sys.stderr)
        sys.exit(1)
