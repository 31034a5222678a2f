"""The JDBC drivers of PostgreSQL and Flight SQL."""

import re
from contextlib import suppress
from datetime import time

from drivers import Client, Failure


class Jdbc(Client):
    def __init__(self, connection):
        super().__init__()
        self.connection = connection
        self.callback(self._disconnect)

    def _disconnect(self):
        # The Flight SQL driver calls the server as it closes, which a revoked token cannot do.
        with suppress(Failure):
            self.connection.close()

    def query(self, sql, params=()):
        if params:
            return self.prepare(sql)(*params)
        return self.connection.createStatement().executeQuery(sql).read()

    def prepare(self, sql):
        statement = self.connection.prepareStatement(re.sub(r"\$\d+", "?", sql))

        def run(*params):
            for place, value in enumerate(params, 1):
                statement.setObject(place, value)
            return statement.executeQuery().read()

        return run


class PostgresText(Jdbc):
    protocol = "postgres"
    settings = "prepareThreshold=1&binaryTransfer=false"

    def __init__(self, user, jvm):
        url = f"jdbc:postgresql://{user.host}:{user.pg_port}/shop?{self.settings}"
        tls = {"sslmode": "verify-full", "sslrootcert": user.ca} if user.ca else {}
        login = {"user": user.name, "password": user.token}
        super().__init__(jvm.connect(url, **login, **tls))


class PostgresBinary(PostgresText):
    # The driver then describes each statement first, and asks for binary from its first run.
    settings = "prepareThreshold=-1"


class Flight(Jdbc):
    protocol = "flight"

    def __init__(self, user, jvm, /, **login):
        url = f"jdbc:arrow-flight-sql://{user.host}:{user.flight_port}"
        tls = {"tlsRootCerts": user.ca} if user.ca else {"useEncryption": "false"}
        login = login or {"token": user.token}
        super().__init__(jvm.connect(url, database="shop", **login, **tls))

    def query(self, sql, params=()):
        """After a plain Statement with no rows, the driver lists each column twice."""
        return self.prepare(sql)(*params)

    def received(self, value):
        """The driver gives a time only as a java.sql.Time, which has milliseconds."""
        if isinstance(value, time):
            return value.replace(microsecond=value.microsecond // 1000 * 1000)
        return value
