"""Settings for a Superset that keeps all in SUPERSET_HOME and contacts only its databases."""

import os

SQLALCHEMY_DATABASE_URI = f"sqlite:///{os.environ['SUPERSET_HOME']}/superset.db"
# The test has a bearer token and no browser.
WTF_CSRF_ENABLED = False
TALISMAN_ENABLED = False
RATELIMIT_ENABLED = False
