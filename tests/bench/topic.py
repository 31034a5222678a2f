"""A scratch topic in the Kafka that VLAKE_LAB_KAFKA names."""

import os
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from confluent_kafka import KafkaException, Producer
from confluent_kafka.admin import AdminClient

from report import BenchError

TIMEOUT_SECONDS = 60


@dataclass(frozen=True)
class Topic:
    """A topic that exists."""

    brokers: str
    name: str
    partitions: int
    _producer: Any

    def flags(self) -> list[str]:
        """What makes a gateway consume it."""
        values = {"brokers": self.brokers, "topics": self.name, "group": self.name, "user": "admin"}
        return [word for name, value in values.items() for word in (f"--kafka-{name}", value)]

    def produce(self, messages: list[bytes]) -> None:
        """Spread messages evenly over the partitions, and wait until the broker has them."""
        errors = []

        def delivered(error: Any, _message: Any) -> None:
            if error:
                errors.append(error)

        for n, message in enumerate(messages):
            partition = n % self.partitions
            while True:
                try:
                    self._producer.produce(
                        self.name, message, partition=partition, on_delivery=delivered
                    )
                    break
                except BufferError:
                    self._producer.poll(0.1)
                except KafkaException as error:
                    raise BenchError(f"Kafka refuses a message: {error}") from error
        self._producer.flush()
        if errors:
            raise BenchError(f"{len(errors)} messages did not reach Kafka: {errors[0]}")


@contextmanager
def scratch() -> Iterator[Topic]:
    """A new topic. It is made at once, since a consumer is slow to notice one that comes later."""
    brokers = urlsplit(os.environ["VLAKE_LAB_KAFKA"]).netloc
    if not brokers:
        raise BenchError("VLAKE_LAB_KAFKA must be like kafka://127.0.0.1:9092")
    name = f"vlake-bench-{secrets.token_hex(4)}"
    producer = Producer(
        {
            "bootstrap.servers": brokers,
            "message.timeout.ms": TIMEOUT_SECONDS * 1000,
            "delivery.report.only.error": True,
        }
    )
    partitions = _create(producer, name, brokers)
    try:
        yield Topic(brokers, name, partitions, producer)
    finally:
        admin = AdminClient({"bootstrap.servers": brokers})
        with suppress(KafkaException):
            admin.delete_topics([name], request_timeout=10)[name].result()


def _create(producer: Any, name: str, brokers: str) -> int:
    """Ask about the topic until the broker has made it, and give its number of partitions."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while True:
        try:
            found = producer.list_topics(name, timeout=TIMEOUT_SECONDS).topics[name]
        except KafkaException as error:
            raise BenchError(f"Kafka at {brokers} does not answer: {error}") from error
        if found.partitions and not found.error:
            return len(found.partitions)
        if time.monotonic() > deadline:
            raise BenchError(f"Kafka at {brokers} does not create the topic {name}: {found.error}")
        time.sleep(0.2)
