"""Prints every file as it is finished, and goes on after a restart where it stopped. It needs nats-py.

python watch.py "nats://$(tuskfs journal credentials)@127.0.0.1:4222"
"""

import asyncio
import json
import sys

import nats
from nats.js.api import ConsumerConfig


async def watch(url: str) -> None:
    connection = await nats.connect(url, max_reconnect_attempts=-1)
    # With one message out at a time, a redelivery cannot overtake a later message.
    config = ConsumerConfig(max_ack_pending=1)
    subscription = await connection.jetstream().subscribe(
        "tuskfs.close.>",
        stream="tuskfs",
        durable="python-example",
        manual_ack=True,
        config=config,
    )
    last = (0, 0)  # A real consumer stores this together with its results.
    async for message in subscription.messages:
        change = json.loads(message.data)
        if (position := (change["txid"], change["index"])) > last:
            last = position
            print(
                change["txid"], json.dumps(change["path"]), change["length"], flush=True
            )
        await message.ack()


if __name__ == "__main__":
    asyncio.run(watch(sys.argv[1]))
