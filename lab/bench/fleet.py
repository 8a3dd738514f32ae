"""Nodes with no machines: objects in the real API server, kept alive as their kubelets would keep them."""

import asyncio
import hashlib
import random
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from ipaddress import ip_address

import aiohttp
import uvloop

from lab import tools
from lab.api import Api, Object
from lab.api_server import free_ports
from lab.bench import bulk
from lab.shell import run
from lab.wait import wait_for
from steadypod.kube.objects import format_micro_time
from steadypod_operator.failover.probe import raise_open_files

_FIRST_ADDRESS = ip_address("127.1.0.1")
_RENEW_SECONDS, _JITTER = 10, 0.04
_RENEWALS_PER_STATUS = 30
_JOINING_AT_ONCE = 8


class Fleet:
    """Each node has a loopback address of its own, where its kubelet port holds connections open."""

    def __init__(self, api: Api, size: int) -> None:
        self.names = [f"node-{number}" for number in range(size)]
        self.renewals = 0
        self._api = api
        self._addresses = {name: str(_FIRST_ADDRESS + number) for number, name in enumerate(self.names)}
        (self._port,) = free_ports(1)
        self._joined = 0
        self._silent: set[str] = set()
        self._stopping = False

    @contextmanager
    def running(self) -> Iterator[None]:
        tools.apt_install("iptables")
        raise_open_files()
        with ThreadPoolExecutor(1) as pool:
            kubelets = pool.submit(lambda: uvloop.run(self._run()))
            try:
                wait_for(lambda: self._joined == len(self.names) or kubelets.done(), 600, "the nodes")
                if not kubelets.done():
                    yield
            finally:
                self._stopping = True
                kubelets.result()

    @contextmanager
    def silenced(self, name: str) -> Iterator[None]:
        """Stop the node's renewals, and drop all packets to it."""
        rule = ("INPUT", "--wait", "--destination", self._addresses[name], "--jump", "DROP")
        run("iptables", "--insert", *rule)
        self._silent.add(name)
        try:
            yield
        finally:
            self._silent.discard(name)
            run("iptables", "--delete", *rule)

    async def _run(self) -> None:
        door = asyncio.Semaphore(_JOINING_AT_ONCE)
        async with bulk.session(self._api) as http, asyncio.TaskGroup() as group:
            tasks = [group.create_task(self._kubelet(http, name, door)) for name in self.names]
            while not self._stopping:
                await asyncio.sleep(0.1)
            for task in tasks:
                task.cancel()

    async def _kubelet(self, http: aiohttp.ClientSession, name: str, door: asyncio.Semaphore) -> None:
        leases = self._api.within("kube-node-lease").path("Lease")
        spec = {"holderIdentity": name, "leaseDurationSeconds": 4 * _RENEW_SECONDS}
        await asyncio.get_running_loop().create_server(asyncio.Protocol, self._addresses[name], self._port)
        async with door:
            await bulk.send(http, "POST", self._api.path("Node"), self._node(name))
            first = {"metadata": {"name": name}, "spec": spec | {"renewTime": _now()}}
            lease = await bulk.send(http, "POST", leases, first)
        self._joined += 1
        due = time.monotonic() + random.uniform(0, _RENEW_SECONDS)
        until_status = random.randrange(_RENEWALS_PER_STATUS)
        while True:
            await asyncio.sleep(due - time.monotonic())
            due = time.monotonic() + _RENEW_SECONDS * random.uniform(1, 1 + _JITTER)
            if name in self._silent:
                continue
            lease["spec"]["renewTime"] = _now()
            lease = await bulk.send(http, "PUT", f"{leases}/{name}", lease)
            self.renewals += 1
            until_status = (until_status - 1) % _RENEWALS_PER_STATUS
            if not until_status:
                status = {"status": {"conditions": _conditions()}}
                await bulk.send(http, "PATCH", self._api.path("Node", name, "status"), status)

    def _node(self, name: str) -> Object:
        capacity = {"cpu": "8", "memory": "32Gi", "pods": "110"}
        # A node's list of images is most of its size.
        digests = [hashlib.sha256(bytes(number)).hexdigest() for number in range(20)]
        status = {
            "addresses": [{"type": "InternalIP", "address": self._addresses[name]}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": self._port}},
            "conditions": _conditions(),
            "capacity": capacity,
            "images": [{"names": [f"lab.test/app@sha256:{each}"], "sizeBytes": 10**8} for each in digests],
        }
        return {"metadata": {"name": name, "labels": {"kubernetes.io/hostname": name}}, "status": status}


def _conditions() -> list[Object]:
    states = {"MemoryPressure": "False", "DiskPressure": "False", "PIDPressure": "False", "Ready": "True"}
    return [{"type": kind, "status": state, "lastHeartbeatTime": _now()} for kind, state in states.items()]


def _now() -> str:
    return format_micro_time(time.time())
