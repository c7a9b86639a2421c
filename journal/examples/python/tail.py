"""Follows a log, and prints each committed record after its txid and a tab.

pip install -r requirements.txt
JOURNAL_CREDENTIALS=$(tuskfs journal credentials) python tail.py 'qjournal://a:8485;b:8485;c:8485/name' [FROM]
"""

import asyncio
import contextlib
import itertools
import os
import struct
import sys
from collections.abc import AsyncIterator, Iterator
from typing import Any

import msgpack
import nats
from nats.aio.client import Client

ENVELOPE_VERSION = 1
MARKER = 0xFFFFFFFF
WAIT_MILLIS = 500
TIMEOUT_SECONDS = 2


class Member:
    """One JournalNode. Their servers are not clustered, so each needs a connection."""

    def __init__(self, address: str, log: str, credentials: str) -> None:
        self.address, self.subject = address, f"journal.read.{log}"
        self.user, _, self.password = credentials.partition(":")
        self.connection = Client()

    async def ask(self, request: dict[str, Any]) -> dict[str, Any]:
        """Gives the member's reply, or an empty one if the member is away."""
        try:
            if not self.connection.is_connected:
                self.connection = Client()
                await asyncio.wait_for(self.connect(), TIMEOUT_SECONDS)
            message = await self.connection.request(
                self.subject,
                msgpack.packb([ENVELOPE_VERSION, None, request]),
                TIMEOUT_SECONDS,
            )
        except (OSError, TimeoutError, nats.errors.Error) as error:
            if "authorization" in str(error).lower():
                sys.exit(f"{self.address} refuses the credentials")
            print(f"{self.address} is away: {error!r}", file=sys.stderr)
            return {}
        version, _trace, reply = msgpack.unpackb(message.data)
        if version != ENVELOPE_VERSION:
            sys.exit(f"{self.address} speaks version {version}")
        return dict(reply)

    async def connect(self) -> None:
        async def ignore(_: Exception) -> None:
            """The failed call reports it."""

        await self.connection.connect(
            f"nats://{self.address}",
            user=self.user,
            password=self.password,
            inbox_prefix=self.user,  # A reader may subscribe only below its own name.
            allow_reconnect=False,
            error_cb=ignore,
        )


def unpack(records: bytes) -> Iterator[bytes | None]:
    """Yields each record, or None for the marker with which a writer begins."""
    offset = 0
    while offset < len(records):
        (length,) = struct.unpack_from(">I", records, offset)
        offset += 4
        if length == MARKER:
            yield None
        else:
            yield records[offset : offset + length]
            offset += length


async def follow(members: list[Member], txid: int) -> AsyncIterator[tuple[int, bytes]]:
    """Any member's records are committed, so stay with one while it has some, and else try the next."""
    log_id = 0
    strangers: set[Member] = set()
    for member in itertools.cycle(members):
        # The id tells this log from a later one of the same name.
        log_id = log_id or (await member.ask({"op": "survey"})).get("state", {}).get(
            "meta", {}
        ).get("id", 0)
        while (
            reply := await member.ask(
                {"op": "read", "log": log_id, "from": txid, "wait": WAIT_MILLIS}
            )
        ).get("records"):
            txid = reply["from"]
            strangers.clear()
            for record in unpack(reply["records"]):
                if record is not None:
                    yield txid, record
                txid += 1
        if reply.get("refusal") == "purged":
            sys.exit(f"txid {txid} is purged: the log starts at {reply['first']}")
        if reply.get("refusal") in ("no-log", "wrong-log"):
            strangers.add(member)
        if len(strangers) > len(members) // 2:
            sys.exit("the log does not exist, or has been replaced")
        await asyncio.sleep(0.02)


async def main(uri: str, first: str = "0") -> None:
    addresses, _, log = uri.removeprefix("qjournal://").partition("/")
    members = [
        Member(address, log, os.environ["JOURNAL_CREDENTIALS"])
        for address in addresses.split(";")
    ]
    async for txid, record in follow(members, int(first)):
        sys.stdout.buffer.write(b"%d\t%s\n" % (txid, record))
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3) or "JOURNAL_CREDENTIALS" not in os.environ:
        sys.exit(__doc__)
    with contextlib.suppress(KeyboardInterrupt):
        asyncio.run(main(*sys.argv[1:]))
