"""Publishes one view.

pip install -r requirements.txt
python send_view.py ITEM VIEWER
"""

import json
import os
import sys
import uuid
from datetime import UTC, datetime

from confluent_kafka import KafkaError, KafkaException, Message, Producer


def delivered(error: KafkaError | None, _message: Message) -> None:
    if error:
        raise KafkaException(error)


item, viewer = sys.argv[1:]
producer = Producer(
    {
        "bootstrap.servers": os.getenv("VIEWCOUNT_BROKERS", "127.0.0.1:19092"),
        "compression.type": os.getenv("COMPRESSION", "lz4"),
        "enable.idempotence": True,
        "delivery.timeout.ms": 30_000,
    }
)
view = {
    "kind": "post",
    "item": item,
    "viewer": viewer,
    "time": datetime.now(UTC).isoformat(),
    "event_id": str(uuid.uuid4()),
}
producer.produce(
    os.getenv("VIEWCOUNT_TOPIC", "views"),
    key=f"{item}:{viewer}",
    value=json.dumps(view),
    on_delivery=delivered,
)
# A server keeps one producer, calls poll(0) after each view, and flushes at shutdown.
producer.flush()
