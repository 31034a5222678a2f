"""Rewrites generated requests, so that they name what exists and lead the gateway nowhere else."""

import re

PLACES = re.compile(
    r"(^|_)(ur[il]|host|path|file|dir|folder|endpoint|address|brokers?|env|location|options)s?($|_)"
)
"""The names of fields that could tell the gateway where to connect, or what to read."""

PINNED = {"url", "options", "redirect_uri"}

OPTIONS = ["include", "exclude", "text_columns", "max_connections", "connection_group", "pushdown"]
OPTIONS += ["harvest_every", "statement_timeout", "max_rows", "max_bytes", "require_key"]
"""Options of a source that name no host, path or variable."""

FETCHES = re.compile(r"://|@context|@import|\b(service|load|system)\b", re.IGNORECASE)
"""What could make a text or a document refer to something else."""


def pinned(value, urls, random):
    """The value with one of `urls` for any URL, only harmless options, and no other reference."""
    if isinstance(value, bytes):
        return pinned(value.decode("latin-1"), urls, random).encode("latin-1")
    if isinstance(value, str):
        return FETCHES.sub("_", value)
    if isinstance(value, list):
        return [pinned(item, urls, random) for item in value]
    if not isinstance(value, dict):
        return value
    result = {}
    for key, item in value.items():
        if key == "options" and isinstance(item, dict):
            item = {random.choice(OPTIONS): pinned(each, urls, random) for each in item.values()}
        elif PLACES.search(str(key)) and isinstance(item, str | list | dict):
            item = random.choice(urls) if key == "url" else 0 if key == "options" else ""
        else:
            item = pinned(item, urls, random)
        result[pinned(key, urls, random)] = item
    return result


def named_settings(body):
    """The gateway might read an array as a source's settings in order, whose URL is not pinned."""
    if not isinstance(body, dict):
        return type(body)() if isinstance(body, list | str | bytes) else body
    if isinstance(sources := body.get("sources"), list):
        return body | {"sources": [named_settings(source) for source in sources]}
    return body


def familiar(value, known, random, key=None):
    """Random text names nothing, so most requests would end at 400 or 404. `known` is by field."""
    if isinstance(value, dict):
        return {name: familiar(item, known, random, name) for name, item in value.items()}
    if isinstance(value, list):
        return [familiar(item, known, random, key) for item in value]
    if isinstance(value, str) and key in known and random.random() < 0.85:
        return random.choice(known[key])
    return value


def fields(document, node, seen=()):
    """The names of all the parameters and fields under a part of an OpenAPI document."""
    if isinstance(node, list):
        return {name for item in node for name in fields(document, item, seen)}
    if not isinstance(node, dict) or node.get("$ref") in seen:
        return set()
    if reference := node.get("$ref"):
        schema = document["components"]["schemas"][reference.rpartition("/")[2]]
        return fields(document, schema, (*seen, reference))
    names = set(node.get("properties", [])) | ({node["name"]} if "in" in node else set())
    return names | fields(document, list(node.values()), seen)
