"""The OpenAPI document and the command line may gain things, and lose none of contract.txt.

VLAKE_UPDATE_DOCS=1 adds what is new to that file. To break a promise on purpose, edit the file.
"""

import copy
import os
import subprocess
from pathlib import Path

import pytest

import contract
from api import openapi
from gateway import PATIENCE


def vlake(*arguments):
    command = [os.environ["VLAKE_BIN"], *arguments]
    return subprocess.check_output(command, env={}, text=True, timeout=PATIENCE)


def check(file, offered, update):
    promised = set(file.read_text().splitlines())
    broken = contract.breaks(promised, offered)
    assert not broken, "\n".join(["callers would break:", *broken])
    if update:
        file.write_text("".join(f"{fact}\n" for fact in sorted(promised | offered)))


def test_nothing_that_was_promised_is_lost():
    offered = contract.of_openapi(openapi())
    offered |= contract.of_command(lambda words: vlake(*words, "--help"))
    file = Path(__file__).with_name("contract.txt")
    check(file, offered, update=os.environ.get("VLAKE_UPDATE_DOCS") == "1")
    lines = file.read_text().splitlines()
    assert lines and lines == sorted(set(lines))


def test_an_update_only_adds(tmp_path):
    file = tmp_path / "contract.txt"
    file.write_text("a: exists\na x: required\n")
    for offered in ({"b: exists"}, {"a: exists", "a y: required"}):
        with pytest.raises(AssertionError, match="callers would break"):
            check(file, offered, update=True)
    check(file, {"a: exists", "b: exists"}, update=False)
    assert file.read_text() == "a: exists\na x: required\n"
    check(file, {"a: exists", "b: exists"}, update=True)
    assert file.read_text() == "a x: required\na: exists\nb: exists\n"


TEXT = {"type": "string"}


def record(*required, **fields):
    return {"type": "object", "required": list(required), "properties": fields}


def content(name):
    return {"content": {"application/json": {"schema": {"$ref": f"#/components/schemas/{name}"}}}}


DOCUMENT = {
    "paths": {
        "/pets": {
            "get": {
                "parameters": [{"in": "query", "name": "q", "schema": TEXT}],
                "responses": {"200": content("Pet") | {"headers": {"ETag": {}}}},
            },
            "post": {"requestBody": content("New"), "responses": {"204": {}}},
        },
        "/pets/{id}": {"delete": {"responses": {"204": {}, "default": content("Problem")}}},
    },
    "components": {
        "schemas": {
            "New": record(
                "name",
                name=TEXT,
                age={"type": ["integer", "null"]},
                kind={"enum": ["cat", "dog"]},
                home={"oneOf": [record("town", town=TEXT, street=TEXT), {"type": "null"}]},
            ),
            "Pet": {
                "allOf": [
                    record("id", id=TEXT, mother={"$ref": "#/components/schemas/Pet"}),
                    record(toys={"type": "array", "items": record(colour={"enum": ["red"]})}),
                ]
            },
            "Problem": record(code=TEXT),
        }
    },
}
GET = ("paths", "/pets", "get")
POST = ("paths", "/pets", "post")
NEW = ("components", "schemas", "New")
HOME = (*NEW, "properties", "home", "oneOf")
PET = ("components", "schemas", "Pet", "allOf")
TOY = (*PET, 1, "properties", "toys", "items", "properties")
GONE = object()


def breaks_after(path, value):
    """Sets, appends or deletes one part of the document."""
    node = changed = copy.deepcopy(DOCUMENT)
    for key in path[:-1]:
        node = node[key]
    if value is GONE:
        del node[path[-1]]
    elif path[-1] == "+":
        node.append(value)
    else:
        node[path[-1]] = value
    return contract.breaks(contract.of_openapi(DOCUMENT), contract.of_openapi(changed))


@pytest.mark.parametrize(
    ("path", "value", "complaint"),
    [
        (("paths", "/pets/{id}"), GONE, "lost DELETE /pets/{}: exists"),
        (POST, GONE, "lost POST /pets: exists"),
        ((*GET, "parameters", 0), GONE, "lost GET /pets query=q: string"),
        ((*GET, "parameters", 0, "required"), True, "new GET /pets query=q: required"),
        (
            (*GET, "parameters", "+"),
            {"in": "query", "name": "page", "required": True},
            "new GET /pets query=page: required",
        ),
        ((*GET, "responses", "200"), GONE, "lost GET /pets 200: exists"),
        ((*GET, "responses", "200", "headers"), GONE, "lost GET /pets 200 header=etag: exists"),
        ((*GET, "responses", "200", "content"), GONE, "lost GET /pets 200 json: exists"),
        ((*POST, "requestBody", "required"), True, "new POST /pets body: required"),
        ((*NEW, "properties", "name"), GONE, "lost POST /pets body json.name: string"),
        ((*NEW, "properties", "age", "type"), "integer", "lost POST /pets body json.age: null"),
        (
            (*NEW, "properties", "kind", "enum", 1),
            GONE,
            "lost POST /pets body json.kind: value dog",
        ),
        ((*NEW, "required", "+"), "age", "new POST /pets body json.age: required"),
        ((*HOME, 0), record("zip", zip=TEXT), "new POST /pets body json.home.zip: required"),
        ((*PET, 0, "properties", "id"), GONE, "lost GET /pets 200 json.id: string"),
        ((*PET, 0, "properties", "id"), {"type": "integer"}, "lost GET /pets 200 json.id: string"),
        ((*PET, 0, "properties", "mother"), GONE, "lost GET /pets 200 json.mother: exists"),
        ((*PET, 0, "required"), [], "lost GET /pets 200 json.id: always"),
        ((*TOY, "colour", "enum"), ["blue"], "lost GET /pets 200 json.toys[].colour: value red"),
        (("components", "schemas", "Problem"), record(), "lost ERROR json.code: string"),
    ],
)
def test_a_loss_in_the_document_is_caught(path, value, complaint):
    assert complaint in breaks_after(path, value)


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (("paths", "/toys"), {"put": {"requestBody": content("New"), "responses": {}}}),
        ((*GET, "parameters", "+"), {"in": "query", "name": "page"}),
        ((*GET, "responses", "429"), {}),
        ((*NEW, "properties", "vet"), record("name", name=TEXT)),
        ((*NEW, "properties", "kind", "enum", "+"), "fish"),
        ((*NEW, "required"), []),
        ((*HOME, "+"), record("boat", boat=TEXT)),
        ((*PET, "+"), record("born", born=TEXT)),
    ],
)
def test_an_addition_to_the_document_passes(path, value):
    assert breaks_after(path, value) == []


HELP = {
    (): """Usage: vlake <COMMAND>

Commands:
  feed  Feed a pet
  walk  Walk it
  help  Print this message
""",
    ("feed",): """Usage: vlake feed [OPTIONS] <PET> [FOOD]...

Arguments:
  <PET>
  [FOOD]...  What it gets

Options:
  -b, --bowl <BOWL>  Which one [env: VLAKE_BOWL=] [possible values: red, blue]
      --warm         Warm it first
""",
    ("walk",): """Usage: vlake walk [OPTIONS]

Options:
      --pace <PACE>
          How fast

          Possible values:
          - slow: For old pets
          - fast

          [env: VLAKE_PACE=]
""",
}
WARM = "      --warm         Warm it first\n"


def breaks_with(*replacements):
    def changed(words):
        text = HELP.get(words, "Usage: vlake other --leash <LEASH>\n\nOptions:\n  --leash <LEASH>")
        for old, new in replacements:
            text = text.replace(old, new)
        return text

    return contract.breaks(contract.of_command(HELP.get), contract.of_command(changed))


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("  walk  Walk it\n", "", "lost vlake walk: exists"),
        (WARM, "", "lost vlake feed --warm: optional"),
        ("--warm ", "--warm <HEAT> ", "lost vlake feed --warm: stands alone"),
        ("-b, ", "    ", "lost vlake feed --bowl: short -b"),
        ("[env: VLAKE_BOWL=]", "", "lost vlake feed --bowl: variable VLAKE_BOWL"),
        ("[env: VLAKE_PACE=]", "", "lost vlake walk --pace: variable VLAKE_PACE"),
        (", blue", "", "lost vlake feed --bowl: value blue"),
        ("- slow: For old pets", "", "lost vlake walk --pace: value slow"),
        ("[OPTIONS] <PET>", "--bowl <BOWL> <PET>", "new vlake feed --bowl: required"),
        ("  [FOOD]...  What it gets\n", "", "lost vlake feed argument=2: exists"),
        ("[FOOD]...", "[FOOD]", "lost vlake feed argument=2: repeats"),
        ("[FOOD]", "<FOOD>", "new vlake feed argument=2: required"),
    ],
)
def test_a_loss_in_the_command_line_is_caught(old, new, complaint):
    assert complaint in breaks_with((old, new))


def test_additions_to_the_command_line_pass():
    assert not breaks_with(
        ("  help ", "  other  Do more\n  help "),
        (WARM, "  -w, --warm  In other words [env: VLAKE_WARM=]\n      --cold\n"),
        ("blue", "blue, green"),
        ("<PET>", "[ANIMAL]"),
    )
