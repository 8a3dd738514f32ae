"""A pod that the API server accepts without steadypod, it accepts with steadypod."""

import os
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest
import yaml
from hypothesis import Phase, given, settings

from lab.api import ApiError
from steadypod.model.workloads import is_workload
from steadypod.rules.admission import admit
from tests.rules.admission import builders as b
from tests.rules.admission.strategies import contexts, forged_pods, pods, seeded

CORPUS = "STEADYPOD_TEST_MANIFESTS"
SETTINGS = [
    {},
    {"drain_seconds": "1h", "failover_seconds": 0},
    {"readiness_path": "/readyz", "unready_seconds": 1, "liveness_grace_seconds": 1},
    {"readiness_port": 65535, "unready_seconds": 10},
    {"readiness_path": "ready", "readiness_port": "http", "drain_seconds": 0, "liveness_grace_seconds": "1d"},
]


def as_the_webhook_sees(api, pod):
    """The pod after defaulting and built-in admission, less what only storing it adds."""
    seen = api.create(pod, dry_run=True)
    metadata = {key: seen["metadata"][key] for key in ("labels", "annotations") if key in seen["metadata"]}
    return seen | {"metadata": metadata | {"name": "web"}, "status": {}}


def check(api, seen, context):
    """Admit a pod, and return it as the API server has it then."""
    after = b.patched(seen, context)
    stored = as_the_webhook_sees(api, after)
    # Were a field dropped or defaulted, a second pass would not recognise the work of the first.
    assert stored["spec"] == after["spec"]
    assert admit(stored, context).patch == []
    return stored


def test_generated_pods_stay_valid(api):
    @settings(seeded(150), phases=[Phase.generate])
    @given(pods() | forged_pods, contexts())
    def stays_valid(pod, context):
        assert check(api, as_the_webhook_sees(api, pod), context)

    stays_valid()


@pytest.mark.parametrize("room", [0, 100, 20_000])
def test_the_record_never_takes_a_pod_over_the_annotation_limit(api, room):
    pod = b.pod(metadata={"annotations": {"bulk": "x" * (256 * 1024 - len("bulk") - room)}})
    assert b.hooks_of(check(api, as_the_webhook_sees(api, pod), b.context())) == [b.sleep(10)]


@pytest.mark.parametrize("imposed", [0, 25])
def test_a_second_pass_saves_a_pod_whose_grace_period_another_webhook_cut(api, imposed):
    context = b.context(drain_seconds=60)
    cut = b.with_spec(check(api, as_the_webhook_sees(api, b.pod()), context), **{b.GRACE: imposed})
    with pytest.raises(ApiError, match="sleep"):
        api.create(cut, dry_run=True)
    assert b.hooks_of(check(api, cut, context)) == [None]


def objects_in(folder):
    for path in sorted(folder.rglob("*.y*ml")):
        for document in filter(None, yaml.safe_load_all(path.read_text())):
            for obj in document.get("items") or [document]:
                yield path.name, obj


def pod_of(obj):
    spec = obj.get("spec") or {}
    template = obj if obj["kind"] == "Pod" else spec.get("jobTemplate", {}).get("spec", spec).get("template")
    if not template:
        return None
    metadata = {key: (template.get("metadata") or {}).get(key) for key in ("labels", "annotations")}
    # A StatefulSet's controller adds these volumes.
    claims = [each["metadata"]["name"] for each in spec.get("volumeClaimTemplates") or ()]
    volumes = [each for each in template["spec"].get("volumes") or () if each["name"] not in claims]
    volumes += [{"name": name, "persistentVolumeClaim": {"claimName": name}} for name in claims]
    pod_spec = template["spec"] | {"volumes": volumes}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata | {"name": "web"}, "spec": pod_spec}


@pytest.mark.skipif(not os.environ.get(CORPUS), reason=f"set {CORPUS} to a folder of manifests")
def test_the_pod_of_every_workload_in_the_corpus_stays_valid(api):
    counts = Counter()
    for file, obj in objects_in(Path(os.environ[CORPUS])):
        if not (pod := pod_of(obj)):
            continue
        if account := pod["spec"].get("serviceAccountName") or pod["spec"].get("serviceAccount"):
            with suppress(ApiError):  # It exists already, or else the dry run says what is wrong.
                api.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": account}})
        counts["pods"] += 1
        try:
            seen = as_the_webhook_sees(api, pod)
        except ApiError as error:
            print(f"{file}: invalid without steadypod: {error}")
            continue
        counts["valid without steadypod"] += 1
        for each in SETTINGS:
            try:
                stored = check(api, seen, b.context(obj if is_workload(obj) else None, **each))
            except (ApiError, AssertionError) as error:
                error.add_note(f"{file}, with {each}")
                raise
            counts["admissions"] += 1
            counts["changed"] += stored != seen
    print(dict(counts))
    assert counts["changed"]
