"""Makes every option a setting: a flag, else a TRIMTAB_* variable, else a key of the config file."""

import dataclasses
import inspect
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Annotated, Any, get_type_hints

import typer
from typer.core import TyperCommand, TyperOption

from trimtab.errors import InputError

Command = Callable[..., Any]
_KEYWORD = inspect.Parameter.KEYWORD_ONLY


class SettingsCommand(TyperCommand):
    """A command whose options can come from the environment, and whose help is grouped by topic."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for key, option in self.settings().items():
            option.envvar, option.show_envvar = variable_of(key), False
            if hasattr(option.type, "case_sensitive"):  # a choice, for which `Lean` can only mean `lean`
                option.type.case_sensitive = False

    def settings(self) -> dict[str, TyperOption]:
        """Options by their long name, which is their key in the config file."""
        options = (param for param in self.params if isinstance(param, TyperOption))
        return {max(option.opts, key=len).lstrip("-"): option for option in options}

    def format_options(self, ctx: Any, formatter: Any) -> None:
        topics: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
        for param in self.get_params(ctx):
            if record := param.get_help_record(ctx):
                topic = (param.rich_help_panel or "Options") if isinstance(param, TyperOption) else "Arguments"
                topics.setdefault(topic, []).append(record)
        for topic, records in topics.items():
            if records:
                with formatter.section(topic):
                    formatter.write_dl(records)


def variable_of(key: str) -> str:
    return "TRIMTAB_" + key.upper().replace("-", "_")


def with_settings(command: Command, all_commands: Callable[[], Iterable[SettingsCommand]]) -> Command:
    """Add --config, and spread each parameter that is a dataclass into one option a field."""

    def read_config(ctx: typer.Context, path: Path | None) -> Path | None:
        if path is not None:
            assert isinstance(ctx.command, SettingsCommand)
            ctx.default_map = _defaults(path, ctx.command, all_commands)
        return path

    def spread(**values: Any) -> Any:
        return _call(command, values)

    config = typer.Option(is_eager=True, callback=read_config, metavar="FILE", help="A YAML file of settings.")
    parameters = _parameters(command)
    parameters["config"] = inspect.Parameter(
        "config", _KEYWORD, default=None, annotation=Annotated[Path | None, config]
    )
    spread.__doc__ = command.__doc__
    spread.__signature__ = inspect.Signature(list(parameters.values()))  # type: ignore[attr-defined]
    spread.__annotations__ = {name: parameter.annotation for name, parameter in parameters.items()}
    return spread


def _parameters(target: Command) -> dict[str, inspect.Parameter]:
    hints = get_type_hints(target, include_extras=True)
    found: dict[str, inspect.Parameter] = {}
    for name, parameter in inspect.signature(target).parameters.items():
        if dataclasses.is_dataclass(hints[name]):
            found |= _parameters(hints[name])
        else:
            found[name] = parameter.replace(kind=_KEYWORD, annotation=hints[name])
    return found


def _call(target: Command, values: dict[str, Any]) -> Any:
    hints = get_type_hints(target)
    return target(
        **{
            name: _call(hints[name], values) if dataclasses.is_dataclass(hints[name]) else values[name]
            for name in inspect.signature(target).parameters
        }
    )


def read_settings(path: Path) -> dict[str, Any]:
    """The config file's values by option name."""
    from trimtab.kube.documents import read_documents

    documents = read_documents(path)
    if len(documents) > 1 or not all(isinstance(document, dict) for document in documents):
        raise InputError(f"{path}: expected one mapping of settings, such as `profile: lean`")
    return {key.strip().lower().replace("_", "-"): value for document in documents for key, value in document.items()}


def _defaults(
    path: Path, command: SettingsCommand, all_commands: Callable[[], Iterable[SettingsCommand]]
) -> dict[str, Any]:
    values, options = read_settings(path), command.settings()
    # One file serves every command, so a key is wrong only if none of them knows it.
    if foreign := values.keys() - options.keys():
        known = {key for other in all_commands() for key in other.settings()}
        if unknown := sorted(foreign - known):
            from difflib import get_close_matches

            hint = "".join(f"; did you mean {key!r}?" for key in get_close_matches(unknown[0], known, n=1))
            raise InputError(f"{path}: unknown setting {unknown[0]!r}{hint}")
    return {  # deferred, so that a value which a flag overrides is never judged
        str(option.name): partial(_as_typed, values[key], option, f"{path}: {key}")
        for key, option in options.items()
        if key in values
    }


def _as_typed(value: Any, option: TyperOption, place: str) -> str | list[str]:
    """Spell a value as on the command line, so that both go through the same checks."""
    if isinstance(value, dict):
        value = [f"{name}={item}" for name, item in value.items()]
    items = [str(item) for item in (value if isinstance(value, list) else [value])]
    if option.multiple:
        return items
    if len(items) != 1:
        raise InputError(f"{place} takes one value, not {len(items)}")
    return items[0]
