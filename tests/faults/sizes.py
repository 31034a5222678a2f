"""How much the tests do, and the seed of their choices."""

import os
import random

FULL = os.environ.get("VLAKE_FULL") == "1"
SEED = int(os.environ.get("VLAKE_SEED", "1"))


def seeded(purpose):
    """A generator for one thread, so that its choices do not depend on the others' timing."""
    return random.Random(f"{SEED} {purpose}")
