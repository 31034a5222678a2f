"""What callers may rely on, as a set of facts that each read `PLACE: WHAT`.

A place is a route, a part of its request or answer, or a command. The names of schemas and of path
parameters are in no fact, since no caller sends them.
"""

import re

METHODS = {"get", "put", "post", "delete", "patch", "head", "options"}
REQUIRED = ": required"


def breaks(promised, offered):
    """What a caller who relies on the promised facts would find lost or newly demanded."""
    # To be required is no promise: it is recorded only to tell an old demand from a new one.
    lost = {fact for fact in promised - offered if not fact.endswith(REQUIRED)}
    places = {fact.partition(": ")[0] for fact in promised}
    demanded = {
        fact
        for fact in offered - promised
        if fact.endswith(REQUIRED) and _parent(fact.removesuffix(REQUIRED)) in places
    }
    return sorted([f"lost {fact}" for fact in lost] + [f"new {fact}" for fact in demanded])


def _parent(place):
    return re.sub(r"[ .][^ .]+$", "", place)


def of_openapi(document):
    return set(_Document(document).facts())


class _Document:
    def __init__(self, document):
        self._document = document

    def facts(self):
        for path, item in self._document["paths"].items():
            for method in METHODS & item.keys():
                route = f"{method.upper()} {re.sub(r'{[^}]*}', '{}', path)}"
                yield f"{route}: exists"
                yield from self._request(route, item[method], item.get("parameters", []))
                yield from self._responses(route, item[method])

    def _resolved(self, node):
        if "$ref" not in node:
            return node
        target = self._document
        for key in node["$ref"].split("/")[1:]:
            target = target[key]
        return target

    def _request(self, route, operation, shared):
        for parameter in map(self._resolved, shared + operation.get("parameters", [])):
            if parameter["in"] != "path":
                place = f"{route} {parameter['in']}={parameter['name']}"
                yield _need(place, parameter.get("required"))
                yield from self._schema(place, parameter.get("schema", {}), sent=True)
        if body := self._resolved(operation.get("requestBody", {})):
            yield _need(f"{route} body", body.get("required"))
            yield from self._content(f"{route} body", body, sent=True)

    def _responses(self, route, operation):
        for status, response in operation["responses"].items():
            response = self._resolved(response)
            yield f"{route} {status}: exists"
            for header in response.get("headers", {}):
                yield f"{route} {status} header={header.lower()}: exists"
            # All routes fail with one document, which is listed once.
            place = "ERROR" if status == "default" else f"{route} {status}"
            yield from self._content(place, response, sent=False)

    def _content(self, place, message, sent):
        for media_type, content in message.get("content", {}).items():
            inner = f"{place} {'json' if media_type == 'application/json' else media_type}"
            yield f"{inner}: exists"
            yield from self._schema(inner, content.get("schema", {}), sent)

    def _schema(self, place, schema, sent, within=()):
        """`sent` is whether the caller sends the value. `within` ends a schema that holds itself."""
        required = self._required(schema) or set()
        for part, path in self._parts(schema, within):
            types = part.get("type", [])
            for kind in [types] if isinstance(types, str) else types:
                # An answer that is never null any more has lost nothing.
                if sent or kind != "null":
                    yield f"{place}: {kind}"
            for value in [part["const"]] if "const" in part else part.get("enum", []):
                yield f"{place}: value {value}"
            for name, field in part.get("properties", {}).items():
                inner = f"{place}.{name}"
                if sent:
                    yield _need(inner, name in required)
                elif name in required:
                    yield f"{inner}: always"
                facts = list(self._schema(inner, field, sent, path))
                # Its type says that a field exists, if it has one.
                yield from facts or [f"{inner}: exists"]
            for keyword, suffix in (("items", "[]"), ("additionalProperties", ".*")):
                if isinstance(part.get(keyword), dict):
                    yield from self._schema(place + suffix, part[keyword], sent, path)

    def _parts(self, schema, within):
        """The schema, and all that it is combined from."""
        if reference := schema.get("$ref"):
            if reference not in within:
                yield from self._parts(self._resolved(schema), (*within, reference))
            return
        yield schema, within
        for keyword in ("allOf", "oneOf", "anyOf"):
            for part in schema.get(keyword, []):
                yield from self._parts(part, within)

    def _required(self, schema):
        """The fields that every object of the schema has, or None if it allows no object."""
        schema = self._resolved(schema)
        if "object" not in schema.get("type", "object"):
            return None
        required = set(schema.get("required", []))
        for part in schema.get("allOf", []):
            required |= self._required(part) or set()
        choices = map(self._required, schema.get("oneOf", []) + schema.get("anyOf", []))
        if choices := [choice for choice in choices if choice is not None]:
            required |= set.intersection(*choices)
        return required


def _need(place, required):
    return place + (REQUIRED if required else ": optional")


def of_command(help_of, words=()):
    """The facts of a command and those beneath it. `help_of(words)` gives its `--help`."""
    text = help_of(words)
    command = " ".join(["vlake", *words])
    facts = {f"{command}: exists"}
    usage = re.search(r"^Usage: (.*)", text, re.MULTILINE)[1]
    # A usage line has what is optional in square brackets, and a choice as <--this|--that>.
    demanded = re.sub(r"\[[^]]*]|<[^<>]*\|[^ ]*( <[^>]*>[^ ]*)*", "", usage).split()
    arguments = 0
    for heading, entry in _entries(text):
        if heading == "Commands":
            if (name := entry.split()[0]) != "help":
                facts |= of_command(help_of, (*words, name))
            continue
        if flag := re.match(r"(?:(-\w), )?(--?[\w-]+)(?:\.\.\.)?( <| ?\[[=<])?", entry):
            short, name, value = flag.groups()
            place = f"{command} {name}"
            facts.add(_need(place, name in demanded))
            facts.add(f"{place}: {'takes a value' if value == ' <' else 'stands alone'}")
            if short:
                facts.add(f"{place}: short {short}")
        elif heading == "Arguments":
            arguments += 1
            place = f"{command} argument={arguments}"
            facts.add(_need(place, entry.startswith("<")))
            facts.add(f"{place}: exists")
            if entry.split()[0].endswith("..."):
                facts.add(f"{place}: repeats")
        else:
            continue
        facts |= {f"{place}: variable {name}" for name in re.findall(r"\bVLAKE_\w+", entry)}
        facts |= {f"{place}: value {value}" for value in _values(entry)}
    return facts


def _entries(text):
    """Each command, argument or flag under its heading, with the lines that describe it."""
    for heading, body in re.findall(r"^(\w[\w ]*):\n((?: .*\n|\n)*)", text + "\n", re.MULTILINE):
        for entry in re.split(r"^(?= {2}\S| {6}--)", body, flags=re.MULTILINE):
            if entry.strip():
                yield heading, entry.strip()


def _values(entry):
    if inline := re.search(r"\[possible values: ([^]]*)]", entry):
        return re.split(r",\s+", inline[1])
    return re.findall(r"^ +- ([^\s:]+)", entry.partition("Possible values:")[2], re.MULTILINE)
