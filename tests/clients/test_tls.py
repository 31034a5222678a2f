"""One certificate serves every protocol."""

import dataclasses

import pytest

from drivers import CLIENTS, Failure
from gateway import lab_tls


@pytest.fixture(scope="module")
def user(start_gateway):
    return start_gateway(tls=True).user("analysts", region="south")


@pytest.mark.parametrize("name", CLIENTS)
def test_a_client_that_checks_the_certificate(name, connect, user):
    assert connect(name, user).query("SELECT email FROM customers").rows == [["****.org"]]


@pytest.mark.parametrize("name", ["pg-jdbc-text", "adbc", "mcp-stdio"])
def test_a_client_that_trusts_another_authority(name, connect, user):
    with pytest.raises(Failure):
        connect(name, dataclasses.replace(user, ca=lab_tls("other-ca.pem"))).query("SELECT 1")


def test_psql_verifies_the_certificate_in_full(psql, user):
    assert "TLSv1.3" in psql(user.pg_url(), r"\conninfo")
    by_address = dataclasses.replace(user, host="127.0.0.1")
    assert "does not match host name" in psql(by_address.pg_url(), "SELECT 1", fails=True)


def test_the_postgres_protocol_needs_no_tls_on_loopback(psql, user):
    url = dataclasses.replace(user, ca=None).pg_url()
    assert "Bo" in psql(f"{url}?sslmode=disable", "SELECT name FROM customers")
