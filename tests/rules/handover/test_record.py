"""The stored handover record. Every later release must read these literals, so never edit them."""

import pytest

from steadypod.rules.handover import record
from steadypod.rules.handover.record import Cause, Handover, Stage
from tests.rules import builders as b
from tests.rules.builders import pod, table

VERSION_1 = (
    '{"v":1,"pod":"a-uid","deployment":"web","hash":"5d9c7b6f4","cause":"eviction","stage":"released",'
    '"since":1800000000.5,"deadline":1800000090.5,"draining":true}'
)
MEANING = Handover(
    pod="a-uid",
    deployment="web",
    hash="5d9c7b6f4",
    cause=Cause.EVICTION,
    stage=Stage.RELEASED,
    since=1800000000.5,
    deadline=1800000090.5,
    draining=True,
)


def read(text):
    return record.read(pod(annotations={"steadypod.dev/handover": text}))


def test_version_1_is_written_and_read():
    assert record.metadata(MEANING) == {
        "labels": {"steadypod.dev/handover": "released"},
        "annotations": {"steadypod.dev/handover": VERSION_1},
    }
    assert read(VERSION_1) == MEANING


def test_what_is_not_a_deployments_or_outlasts_its_drain_says_so():
    text = VERSION_1.replace('"hash"', '"kind":"Rollout","hash"').replace("}", ',"outlasts_drain":true}')
    assert read(text) == MEANING.model_copy(update={"kind": "Rollout", "outlasts_drain": True})
    assert record.metadata(read(text))["annotations"] == {"steadypod.dev/handover": text}


def test_the_stored_words_and_which_stages_carry_the_label():
    assert list(Cause) == ["eviction", "silent-node", "crash-loop"]
    labels = {stage: record.metadata(MEANING.at(stage))["labels"][b.MARK] for stage in Stage}
    assert labels == {
        "stamped": "stamped",
        "held": "held",
        "released": "released",
        "undone": None,
        "spent": None,
    }


def test_a_field_from_a_later_release_is_ignored():
    assert read(VERSION_1.replace('"v":1,', '"v":1,"more":[],')) == MEANING


UNREADABLE = {
    "not JSON": "{",
    "not an object": "[]",
    "nested deeply": "[" * 10_000,
    "another version": VERSION_1.replace('"v":1', '"v":2'),
    "another pod's": VERSION_1.replace("a-uid", "b-uid"),
    "no deadline": VERSION_1.replace("1800000090.5", "Infinity"),
    "an unknown kind": VERSION_1.replace('"v":1', '"v":1,"kind":"Secret"'),
    "hash is no label value": VERSION_1.replace("5d9c7b6f4", "a b"),
}


@pytest.mark.parametrize("text", **table(UNREADABLE))
def test_what_counts_as_no_record(text):
    assert read(text) is None


DEPLOYMENTS = {
    "unmarked": (pod(), None),
    "held": (b.marked(pod(), "held"), "web"),
    "released, record lost": (b.without_record(b.released()), "web"),
    "the owner outranks the record": (b.owned_by(b.released(), "Deployment", "other"), "other"),
    "given to a Deployment by someone else": (b.owned_by(pod(), "Deployment"), None),
}


@pytest.mark.parametrize(("each", "name"), **table(DEPLOYMENTS))
def test_the_deployment_of_a_pod(each, name):
    assert record.workload_of(each) == (name and ("Deployment", "shop", name))
