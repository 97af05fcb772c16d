"""Prints a JSON or YAML description as JSON with its keys, parameters and choices reversed."""
import json
import re
import sys

import yaml


class Loader(yaml.CSafeLoader):
    """Reads scalars as YAML 1.2 does, where `no` and dates are text."""

    yaml_implicit_resolvers = {}


for tag, pattern in {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9][0-9]*)",
    "float": r"[-+]?(\.[0-9]+|(0|[1-9][0-9]*)(\.[0-9]*)?)([eE][-+]?[0-9]+)?",
    "merge": r"<<",
}.items():
    Loader.add_implicit_resolver(f"tag:yaml.org,2002:{tag}", re.compile(f"^({pattern})$"), None)

UNORDERED = {"args", "enum", "enumValues", "fields", "inputFields", "parameters", "required", "security", "types"}
LITERAL = {"const", "default", "example", "examples"}


def reordered(value, name=None):
    if isinstance(value, dict):
        return {key: value[key] if key in LITERAL else reordered(value[key], key) for key in reversed(value)}
    if isinstance(value, list):
        return [reordered(item) for item in (reversed(value) if name in UNORDERED else value)]
    return value


with open(sys.argv[1], encoding="utf-8") as file:
    print(json.dumps(reordered(json.load(file) if sys.argv[1].endswith(".json") else yaml.load(file, Loader))))
