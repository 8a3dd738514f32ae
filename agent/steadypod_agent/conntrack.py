"""The node's connection tracking table, through netlink."""

import errno
import socket
from collections.abc import Collection
from typing import Any

from pyroute2.conntrack import AsyncConntrack
from pyroute2.netlink.exceptions import NetlinkError
from pyroute2.netlink.nfnetlink.nfctsocket import IPS_DST_NAT, TCP_CONNTRACK_TIME_WAIT, NFCTAttrTuple


async def forget(addresses: Collection[str]) -> int:
    """Delete the entries by which a Service leads to these, each ADDRESS or ADDRESS/PORT. Returns how many.

    The next packet of such a connection is then sent to a live pod, which resets it.
    """
    deleted = 0
    for family in (socket.AF_INET, socket.AF_INET6):
        if chosen := [each for each in addresses if (":" in each) == (family == socket.AF_INET6)]:
            async with AsyncConntrack(nfgen_family=family) as table:
                entries = [entry for each in chosen for entry in await _leading_to(table, family, each)]
                # Those that have ended go too, but last: they would slow every later search.
                for entry in sorted(entries, key=_has_ended):
                    deleted += await _delete(table, entry)
    return deleted


async def _leading_to(table: Any, family: int, address: str) -> list[Any]:
    host, _, port = address.partition("/")
    # The kernel does the search, since a busy node's table has more entries than Python could read in time.
    found = await table.dump_entries(tuple_reply=NFCTAttrTuple(family, saddr=host))
    return [
        each
        async for each in found
        if each.status & IPS_DST_NAT and port in ("", str(each.tuple_reply.sport))
    ]


def _has_ended(entry: Any) -> bool:
    return entry.protoinfo is not None and entry.protoinfo.state >= TCP_CONNTRACK_TIME_WAIT


async def _delete(table: Any, entry: Any) -> bool:
    try:
        await table.entry("del", tuple_orig=entry.tuple_orig, id=entry.id)
    except NetlinkError as error:
        if error.code != errno.ENOENT:
            raise
        return False
    return True
