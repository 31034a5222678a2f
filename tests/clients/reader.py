"""A client in a process of its own, for tests to stop or kill: reader.py CLIENT SQL.

It reads its user from standard input, as JSON. It exits with FAILED if the client reports an error.
"""

import json
import sys

import drivers
from gateway import User

FAILED = 3

if __name__ == "__main__":
    name, sql = sys.argv[1:]
    with drivers.load(name)(User(**json.load(sys.stdin))) as client:
        try:
            client.query(sql)
        except drivers.Failure:
            sys.exit(FAILED)
