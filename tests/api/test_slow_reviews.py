"""Removals while the real API server answers more slowly than a review can wait."""

import asyncio
import time

import pytest

from lab import manifests, workloads
from lab.manifests import OPT_IN
from lab.wait import wait_for
from lab.workloads import name_of
from steadypod.cluster.api import Api, ApiError
from steadypod.cluster.installation import Installation
from steadypod.rules.handover import record
from steadypod.rules.handover.record import Stage as HandoverStage
from steadypod.settings.config import Config
from steadypod_webhook import backlog, removals
from tests.api.handover_stage import Stage, is_serving

CONTROLLER = {"username": "system:serviceaccount:kube-system:replicaset-controller"}


class CongestedApi(Api):
    """Lists of pods, which every judgement needs, wait until the way is clear."""

    def __init__(self, client):
        super().__init__(client.transport, client.namespace)
        self.clear, self.fails = asyncio.Event(), False

    async def list(self, kind, *args, **options):
        if kind == "Pod":
            await self.clear.wait()
            if self.fails:
                raise ApiError(0, "timed out")
        return await super().list(kind, *args, **options)


@pytest.fixture
def stage(api):
    with Stage(api) as stage:
        yield stage


@pytest.fixture
def congested(client):
    return CongestedApi(client)


@pytest.fixture
def reviewer(congested, monkeypatch):
    monkeypatch.setattr(removals, "_REVIEW_SECONDS", 3)

    def create(clock=time.time):
        installation = Installation(congested, "steadypod-system")
        installation.config = Config()
        return removals.Removals(congested, installation, clock)

    return create


def eviction_of(pod):
    return {"subResource": "eviction", "namespace": pod["metadata"]["namespace"], "name": name_of(pod)}


async def test_an_eviction_that_waits_its_turn_is_put_off_and_then_held(api, stage, congested, reviewer):
    ours, theirs = stage.add_bystander(api, "web", annotations=OPT_IN), stage.add_bystander(api, "stock")
    webhook = reviewer()
    put_off = (await webhook.eviction(eviction_of(ours)))["status"]
    assert put_off["code"] == 429
    assert "still judging" in put_off["message"]
    assert await webhook.eviction(eviction_of(theirs)) == {}
    congested.clear.set()
    assert "Holding the eviction" in (await webhook.eviction(eviction_of(ours)))["status"]["message"]


async def test_an_eviction_is_not_put_off_for_ever(api, stage, reviewer, monkeypatch):
    monkeypatch.setattr(removals, "_LATEST_EVICTION_SECONDS", 5)
    request, webhook = eviction_of(stage.add_bystander(api, "web", annotations=OPT_IN)), reviewer()
    assert [(await webhook.eviction(request)).get("allowed", True) for _ in range(2)] == [False, True]


async def test_nor_is_one_whose_evictor_seldom_asks(api, stage, reviewer, monkeypatch):
    monkeypatch.setattr(removals, "_LATEST_EVICTION_SECONDS", 5)
    monkeypatch.setattr(backlog, "_KEPT_SECONDS", 0)
    request, webhook = eviction_of(stage.add_bystander(api, "web", annotations=OPT_IN)), reviewer()
    assert [(await webhook.eviction(request)).get("allowed", True) for _ in range(2)] == [False, True]


async def test_a_failed_read_ends_no_handover_before_its_deadline(api, stage, congested, reviewer):
    pod = stage.add_bystander(api, "web", annotations=OPT_IN)
    congested.clear.set()
    await reviewer().eviction(eviction_of(pod))
    congested.fails = True
    assert await reviewer().eviction(eviction_of(pod)) == {}, "no replacement is on its way yet"

    handover = record.read(api.get("Pod", name_of(pod))).at(HandoverStage.RELEASED)
    api.patch("Pod", name_of(pod), {"metadata": record.metadata(handover)})
    assert (await reviewer().eviction(eviction_of(pod)))["status"]["code"] == 429
    assert await reviewer(lambda: handover.deadline).eviction(eviction_of(pod)) == {}


async def test_a_deletion_that_waits_its_turn_is_put_off_and_then_delayed(api, stage, congested, reviewer):
    stage.deploy(manifests.deployment("web", annotations=OPT_IN))
    api.apply(manifests.service("web"))
    wait_for(lambda: len(stage.pods()) == 2)
    stage.run_nodes()
    pod, webhook = stage.pods()[0] | {"kind": "Pod"}, reviewer()
    request = {"name": name_of(pod), "oldObject": pod, "userInfo": CONTROLLER}
    put_off = (await webhook.deletion(request))["status"]
    assert (put_off["code"], put_off["details"]) == (429, {"retryAfterSeconds": 1})
    congested.clear.set()
    assert (await webhook.deletion(request))["status"]["code"] == 404
    assert sum(map(is_serving, workloads.pods(api, "web"))) == 1
