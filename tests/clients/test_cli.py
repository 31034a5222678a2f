"""The command line as people expect it, on a real pseudo-terminal and in pipes."""

import json
import os
import re
import shlex
import signal
import socket
import stat
import time
from contextlib import ExitStack, contextmanager

import psycopg
import pytest

from gateway import Gateway, eventually
from source import Source
from terminal import CONTINUATION, ENTER, PROMPT, TAB, UP, Account, exit_code, finish, visible

GATED_ROWS = 200_000
SHOP = f"""
CREATE TABLE orders (id integer PRIMARY KEY, total_price integer, total_margin integer);
INSERT INTO orders VALUES (1, 70, 7), (2, 80, 8), (3, 90, 9);
CREATE TABLE order_audits (auditor text);
CREATE TABLE payroll (salary integer);
CREATE VIEW slow AS SELECT 1 AS n FROM pg_sleep(600);
CREATE VIEW gated AS SELECT n FROM generate_series(1, {GATED_ROWS}) n
  UNION ALL SELECT 0 FROM pg_advisory_xact_lock_shared(1);
CREATE FUNCTION fail() RETURNS integer LANGUAGE plpgsql AS $$ BEGIN RAISE 'out of order'; END $$;
CREATE VIEW broken AS SELECT fail() AS n;
"""
# Of shop, ana sees only orders, without total_margin.
SET_UP = [
    "policy set orders --effect allow --to analysts --dataset shop.orders",
    "policy set margin --effect deny --to analysts --dataset shop.orders --columns total_margin",
    "tag set money",
    "view set order_ids 'SELECT id FROM shop.orders'",
    "sql 'SELECT id FROM shop.orders'",
]
HIDDEN = ["order_audits", "auditor", "payroll", "salary", "total_margin"]
# Each listing, and a text that its JSON must hold, if it has anything to list here.
LISTINGS = {
    "activity list --dataset shop.orders": None,
    "changes": "margin",
    "dataset changes shop.orders": None,
    "dataset list": "payroll",
    "dataset readers shop.orders": "admin",
    "event dead": None,
    "metadata": "total_price",
    "policy list": "margin",
    "query list": "SELECT",
    "relationship list": None,
    "review": None,
    "search orders": "orders",
    "signal list": None,
    "source changes shop": None,
    "source connectors": "postgres",
    "source list": "shop",
    "source progress": None,
    "stale": None,
    "store list": "default",
    "tag list": "money",
    "task list": None,
    "task runs": None,
    "template list": None,
    "user list": "ana",
    "user token list ana": "id",
    "view list": "order_ids",
    "vocabulary concepts": None,
    "vocabulary list": None,
}
# Each long command, and the statement that holds it up at the source.
LONG_COMMANDS = {
    "source harvest shop": "LOCK TABLE pg_catalog.pg_description",
    "dataset download shop.gated --format csv -o rows.csv": "SELECT pg_advisory_xact_lock(1)",
    "sql 'SELECT n FROM shop.gated' -o rows.csv": "SELECT pg_advisory_xact_lock(1)",
}


@pytest.fixture(scope="module")
def shop():
    with Source() as source:
        source.connection.execute(SHOP)
        yield source


@pytest.fixture(scope="module")
def users(shop, tmp_path_factory):
    with Gateway(tmp_path_factory.mktemp("gateway")) as gateway:
        gateway.admin.call("POST /v1/sources", {"name": "shop", "url": shop.url})
        account = Account.at(tmp_path_factory.mktemp("home"), gateway.admin)
        for command in SET_UP:
            account.output(*shlex.split(command))
        yield {"admin": gateway.admin, "ana": gateway.user("analysts", name="ana")}


@pytest.fixture
def admin(users, shop, tmp_path):
    yield Account.at(tmp_path / "admin", users["admin"])
    shop.end_busy()


@pytest.fixture
def ana(users, tmp_path):
    return Account.at(tmp_path / "ana", users["ana"])


def await_blocked(shop):
    sql = """SELECT count(*) FROM pg_stat_activity
        WHERE datname = current_database() AND wait_event_type = 'Lock'"""
    eventually("the source is held up", lambda: shop.connection.execute(sql).fetchone()[0])


@contextmanager
def held_up(shop, command):
    with psycopg.connect(shop.url) as connection:
        connection.execute(LONG_COMMANDS[command])
        yield


@contextmanager
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    try:
        yield writer
    finally:
        os.close(writer)


def pointed_at(shown):
    """The text of an error's SQL line, from the caret on."""
    found = re.search(r"^(.*)\n([^\n^]*)\^", shown, re.MULTILINE)
    assert found, shown
    return found[1][len(found[2]) :]


def test_history_lasts_from_run_to_run_and_is_private(ana):
    with ana.shell() as shell:
        assert shell.value("SELECT 6 * 7;") == "42"
    history = ana.home / ".local/state/vlake/history"
    assert stat.S_IMODE(history.stat().st_mode) == 0o600
    with ana.shell() as shell:
        assert shell.value(UP) == "42"


def test_a_statement_spans_lines_and_is_recalled_whole(ana):
    lines = ["SELECT sum(total_price) -- all;", "FROM shop.orders", ";"]
    with ana.shell() as shell:
        assert shell.value(f"SELECT length('a;{ENTER}b');") == "4"
        assert shell.value(ENTER.join(lines)) == "240"
    with ana.shell() as shell:
        assert shell.value(UP) == "240"


def test_tab_completes_tables_and_columns(ana):
    # Hidden names begin in the same way, and would make both ambiguous.
    with ana.shell() as shell:
        assert shell.value(f"SELECT count(*) FROM shop.ord{TAB};") == "3"
        assert shell.value(f"SELECT id FROM shop.orders WHERE total_{TAB} = 80;") == "2"


def test_tab_offers_only_what_the_user_may_see(admin, ana):
    lines = [
        f"SELECT count(*) FROM shop.pay{TAB}{TAB};",
        f"SELECT count(*) FROM shop.order_a{TAB}{TAB};",
        f"SELECT count(*) FROM shop.orders WHERE total_m{TAB}{TAB} > 7;",
    ]
    with admin.shell() as shell:
        assert [shell.value(line.replace(TAB + TAB, TAB)) for line in lines] == ["0", "0", "2"]
    with ana.shell() as shell:
        for line in lines:
            assert "error" in shell.enter(line)
        assert [name for name in HIDDEN if name in shell.transcript()] == []


def test_timing_is_switched_on_and_off(ana):
    with ana.shell() as shell:
        for is_on in [False, True, False]:
            assert bool(re.search(r"Time: \d", shell.enter("SELECT 1;"))) == is_on
            shell.enter("\\timing", until="\n")


def test_ctrl_c_in_the_shell_cancels_at_the_source(admin, shop):
    with admin.shell() as shell:
        # The second time shows that the first left the handling of the signal in place.
        for _ in range(2):
            shell.child.send("SELECT n FROM shop.slow;" + ENTER)
            shop.await_sleeping()
            shell.child.sendintr()
            shop.await_idle()
            shell.child.expect("cancel")
            shell.child.expect_exact(PROMPT)
        assert shell.value("SELECT count(*) FROM shop.orders;") == "3"


def test_ctrl_c_at_the_prompt_drops_the_unfinished_statement(ana):
    with ana.shell() as shell:
        shell.child.send("SELECT 1 +" + ENTER)
        shell.child.expect_exact(CONTINUATION)
        shell.child.sendintr()
        shell.child.expect_exact(PROMPT)
        assert shell.value("SELECT 5;") == "5"


def test_ctrl_c_ends_a_single_query_with_130_and_cancels_at_the_source(admin, shop):
    with admin.terminal("vlake sql 'SELECT n FROM shop.slow'") as child:
        shop.await_sleeping()
        child.sendintr()
        assert exit_code(child) == 130
    shop.await_idle()


def test_an_interrupted_export_leaves_no_file(admin, shop):
    command = "sql 'SELECT n FROM shop.gated' -o rows.csv"
    with held_up(shop, command):
        process = admin.start(*shlex.split(command))
        await_blocked(shop)
        process.send_signal(signal.SIGINT)
        assert finish(process).returncode == 130
        eventually("only the lock's holder is busy", lambda: shop.busy() == 1)
    assert [path.name for path in admin.home.iterdir()] == ["bin"]


@pytest.mark.parametrize(
    ("sql", "place", "suggestion"),
    [
        ("SELECT id FROM shop.orders WHERE id = = 1", "= 1", None),
        ("SELECT id,\n  total_prise\nFROM shop.orders", "total_prise", "total_price"),
        ("SELECT 'café', total_prise FROM shop.orders", "total_prise", "total_price"),
        ("SELECT id\nFROM shop.ordres", "shop.ordres", "orders"),
    ],
)
def test_an_error_points_at_its_place_and_suggests_a_name(ana, sql, place, suggestion):
    done = ana.run("sql", sql)
    assert done.returncode != 0
    assert done.stdout == ""
    assert pointed_at(done.stderr).startswith(place), done.stderr
    if suggestion:
        assert re.search(f"did you mean .*{suggestion}", done.stderr, re.IGNORECASE), done.stderr


def test_the_shell_points_at_an_error_and_goes_on(ana):
    with ana.shell() as shell:
        shown = shell.enter(f"SELECT id,{ENTER}total_prise FROM shop.orders;")
        assert pointed_at(shown).startswith("total_prise"), shown
        assert shell.value("SELECT 5;") == "5"


@pytest.mark.parametrize(
    ("sql", "name"),
    [
        ("SELECT * FROM shop.payrol", "payroll"),
        ("SELECT total_margn FROM shop.orders", "total_margin"),
    ],
)
def test_an_error_never_suggests_a_hidden_name(admin, ana, sql, name):
    assert name in admin.run("sql", sql).stderr
    done = ana.run("sql", sql)
    assert done.returncode != 0
    assert [name for name in HIDDEN if name in done.stderr] == []


@pytest.mark.parametrize("command", LONG_COMMANDS)
def test_a_long_command_shows_progress_on_a_terminal(admin, shop, command):
    with ExitStack() as lock:
        lock.enter_context(held_up(shop, command))
        with admin.terminal(f"vlake {command} >stdout") as child:
            # Progress redraws its line, which a message does not.
            child.expect(r"(?s)\w.*\r[^\r\n].*\w")
            assert child.isalive()
            lock.close()
            assert exit_code(child) == 0
    printed = (admin.home / "stdout").read_bytes().decode()
    assert visible(printed) == printed
    if "rows.csv" in command:
        assert len((admin.home / "rows.csv").read_text().splitlines()) == GATED_ROWS + 2


@pytest.mark.parametrize("command", LONG_COMMANDS)
def test_a_long_command_shows_no_progress_in_a_pipe(admin, shop, command):
    with held_up(shop, command):
        process = admin.start(*shlex.split(command))
        await_blocked(shop)
        # Progress may begin only after a while.
        time.sleep(2)
    done = finish(process)
    assert (done.returncode, done.stderr) == (0, "")
    assert visible(done.stdout) == done.stdout


def test_bash_completes_commands_and_options(ana):
    with ana.terminal("env PS1='ready> ' bash --norc --noprofile") as bash:
        bash.expect_exact("ready> ")
        bash.send('source <(vlake completions bash); echo "status $?"' + ENTER)
        bash.expect(r"status (\d+)")
        assert bash.match[1] == "0"
        bash.expect_exact("ready> ")
        bash.send(f"vlake sou{TAB}har{TAB}--he{TAB}{ENTER}")
        bash.expect(r"Usage:.*?\n")
        assert "vlake source harvest" in visible(bash.after)


@pytest.mark.parametrize(
    ("shell", "mark"), [("zsh", "#compdef vlake"), ("fish", "complete -c vlake")]
)
def test_other_shells_get_completions(ana, shell, mark):
    script = ana.output("completions", shell)
    assert mark in script
    assert "harvest" in script


@pytest.mark.parametrize("command", LISTINGS)
def test_a_listing_prints_json(admin, command):
    items = json.loads(admin.output(*command.split(), "--json"))["items"]
    assert isinstance(items, list)
    assert (LISTINGS[command] or "") in json.dumps(items)


def test_every_list_command_is_among_those_tried(admin):
    def below(command):
        section = re.search(r"(?s)Commands:\n(.*?)\n\n", admin.output(*command, "--help"))
        for name in re.findall(r"(?m)^  (\S+)", section[1]) if section else []:
            if name == "list":
                yield " ".join([*command, name])
            elif name != "help":
                yield from below([*command, name])

    found = list(below([]))
    assert "user token list" in found
    assert [each for each in found if not any(key.startswith(each) for key in LISTINGS)] == []


@pytest.mark.parametrize(
    ("command", "code"),
    [
        ("sql --file missing.sql", 1),
        ("sql --no-such-option", 2),
        ("completions no-such-shell", 2),
        ("sql --token wrong 'SELECT 1'", 4),
        ("source show nowhere", 5),
        ("sql 'SELEC 1'", 6),
        ("sql 'DELETE FROM shop.orders'", 6),
        ("store add 'not a name'", 6),
        ("sql 'SELECT n FROM shop.broken'", 7),
    ],
)
def test_the_exit_code_tells_the_kind_of_failure(admin, command, code):
    done = admin.run(*shlex.split(command))
    assert (done.returncode, done.stdout) == (code, ""), done.stderr
    assert "error" in done.stderr


def test_what_the_user_may_not_do_exits_with_4(ana):
    assert ana.run("user", "add", "eve").returncode == 4


def test_an_unreachable_gateway_exits_with_3(ana):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        assert ana.run("sql", "--gateway", url, "SELECT 1").returncode == 3


@pytest.mark.parametrize(
    "command",
    [
        "--help",
        "completions bash",
        "openapi",
        "export",
        "catalog",
        "source list",
        "source list --json",
        "sql 'SELECT * FROM shop.orders'",
        "sql --format csv 'SELECT n FROM shop.gated'",
        "dataset download shop.orders",
    ],
)
def test_a_closed_standard_output_is_no_failure(admin, command):
    with closed_pipe() as pipe:
        done = admin.run(*shlex.split(command), stdout=pipe)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    ("command", "code"),
    [
        ("source harvest shop", 0),
        ("sql --no-such-option", 2),
        ("source show nowhere", 5),
        ("sql 'SELEC 1'", 6),
    ],
)
def test_a_closed_standard_error_keeps_the_exit_code(admin, command, code):
    with closed_pipe() as pipe:
        assert admin.run(*shlex.split(command), stderr=pipe).returncode == code
