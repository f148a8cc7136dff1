"""Renders the report as one HTML file that loads nothing."""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.resources import files
from urllib.parse import urlencode

import msgspec
from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from trimtab.kube.quantity import format_cpu, format_memory
from trimtab.kube.snapshot import collector_paused
from trimtab.report import words
from trimtab.report.contents import Contents
from trimtab.report.fleet import by_urgency, summarise
from trimtab.report.rows import tables_of
from trimtab_schemas.advice import Advice

_SCRIPTS = ("dom.js", "charts.js", "table.js", "workloads.js", "views.js", "main.js")
_DATA_PLACE = b"<!--data-->"


def render(contents: Contents, *, live: bool = False) -> bytes:
    """A `live` page asks its own address for newer contents now and then."""
    with collector_paused():
        ranked = by_urgency(contents.advice)
        tables, sentences = tables_of(contents, ranked)
        clusters = {row.cluster for table in tables.values() for row in table.rows}
        style, script = _assets("report.css"), _assets(*_SCRIPTS)
        page = _template().render(
            contents=contents,
            plan=contents.plan if contents.plan and contents.plan.clusters else None,
            fit=contents.fit,
            fleet=summarise(ranked),
            tables=tables,
            problems=_problems(contents),
            many_clusters=len(clusters) > 1,
            live=live,
            policy=_policy(style, script, live=live),
            style=style,
            script=script,
        )
        data = msgspec.json.encode({"tables": tables, "sentences": sentences, "clusters": sorted(clusters)})
    # With no "<" left, no name can end the script element or open a comment in it.
    element = b'<script type="application/json" id="data">' + data.replace(b"<", rb"\u003c") + b"</script>"
    return page.encode(errors="replace").replace(_DATA_PLACE, element, 1)


def _problems(contents: Contents) -> list[tuple[str, str]]:
    found = [*contents.problems.items(), *(contents.plan.problems.items() if contents.plan else ())]
    for node in contents.grants:
        if node.expires_at > contents.as_of:
            found += [(f"{node.cluster}, burst policy", problem) for problem in node.problems]
    return list(dict.fromkeys(found))


def _policy(style: str, script: str, *, live: bool) -> str:
    """The browser itself then refuses any other script, style or request."""
    style_hash, script_hash = (b64encode(sha256(text.encode()).digest()).decode() for text in (style, script))
    return (
        f"default-src 'none'; style-src 'sha256-{style_hash}'; script-src 'sha256-{script_hash}'; img-src data:; "
        f"base-uri 'none'; form-action 'none'; connect-src '{'self' if live else 'none'}'"
    )


def _link_to(advice: Advice) -> str:
    series = advice.cluster, advice.namespace, advice.kind, advice.workload, advice.container
    return "#workloads?" + urlencode({"workloads.open": "/".join(series)})


@cache
def _assets(*names: str) -> str:
    return "\n".join((files("trimtab.report") / "assets" / name).read_text("utf-8") for name in names)


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader("trimtab.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    spellers = words.figure, words.cores, words.size, words.counted, words.moment, words.label
    environment.filters |= {speller.__name__: speller for speller in spellers}
    environment.filters |= {"cpu": format_cpu, "memory": format_memory, "link": _link_to}
    environment.globals["RISKS"] = words.RISKS
    return environment.get_template("page.html")
