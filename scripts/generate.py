"""Writes the files that follow from the code: AsyncAPI, JSON Schemas, examples and the command reference."""

import json
from pathlib import Path

import msgspec
import yaml

from scripts.examples import example_of
from scripts.reference import reference
from trimtab_schemas.catalog import CHANNELS, MESSAGES

ROOT = Path(__file__).parent.parent
GENERATED_FOLDERS = ("schemas/json", "schemas/examples")


def _channel(address, *messages):
    places = [token[1:-1] for token in (address or "").split(".") if token.startswith("{")]
    channel = {"address": address, "messages": {name: {"$ref": f"#/components/messages/{name}"} for name in messages}}
    escaped = "Any byte but letters, digits, `_` and `-` is written as `=` and two hex digits."
    return channel | ({"parameters": {place: {"description": escaped} for place in places}} if places else {})


def asyncapi():
    payloads, schemas = msgspec.json.schema_components(MESSAGES.values(), ref_template="#/components/schemas/{name}")
    channels, operations = {}, {}
    for name, subject, message, reply, summary in CHANNELS:
        channels[name] = _channel(subject.address, message)
        operations[name] = {"action": "receive", "summary": summary, "channel": {"$ref": f"#/channels/{name}"}}
        if reply:
            channels[f"{name}Reply"] = _channel(None, reply, "ErrorReply")
            operations[name]["reply"] = {"channel": {"$ref": f"#/channels/{name}Reply"}}
    return {
        "asyncapi": "3.0.0",
        "info": {"title": "Trimtab", "version": "1", "license": {"name": "Apache-2.0"}},
        "defaultContentType": "application/json",
        "channels": channels,
        "operations": operations,
        "components": {
            "messages": {name: {"payload": payload} for name, payload in zip(MESSAGES, payloads, strict=True)},
            "schemas": schemas,
        },
    }


def _json(value):
    return json.dumps(value, indent=1) + "\n"


def generated_files():
    """Each file's text, by its path in the project."""
    plain = json.loads(json.dumps(asyncapi()))  # shares no values, so the YAML has no anchors
    files = {"schemas/asyncapi.yaml": yaml.safe_dump(plain, sort_keys=False), "docs/reference.md": reference()}
    for name, message in MESSAGES.items():
        dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
        files[f"schemas/json/{name}.json"] = _json(dialect | msgspec.json.schema(message))
        files[f"schemas/examples/{name}.json"] = _json(example_of(message))
    return files


if __name__ == "__main__":
    for folder in GENERATED_FOLDERS:
        (ROOT / folder).mkdir(exist_ok=True)
        for stale in (ROOT / folder).iterdir():
            stale.unlink()
    for path, text in generated_files().items():
        (ROOT / path).write_text(text)
