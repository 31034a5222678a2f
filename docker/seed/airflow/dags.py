"""The lab's DAGs. None has a schedule, so each runs only when it is triggered."""

import os
import time
from pathlib import Path

from airflow.sdk import DAG, get_current_context, task


@task
def write() -> None:
    """Write conf["text"] to the file conf["name"] in the folder of notes."""
    conf = get_current_context()["dag_run"].conf
    name = conf["name"]
    if Path(name).name != name:
        raise ValueError(f"a note's name must be a file's name, not {name!r}")
    note = Path(os.environ["VLAKE_LAB_AIRFLOW_NOTES"], name)
    note.write_bytes(conf["text"].encode())


@task
def fail() -> None:
    raise RuntimeError("this DAG always fails")


@task
def sleep() -> None:
    time.sleep(600)


with DAG("write_note", schedule=None):
    write()

with DAG("always_fails", schedule=None):
    fail()

with DAG("waits", schedule=None):
    sleep()
