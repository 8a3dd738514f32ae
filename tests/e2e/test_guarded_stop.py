"""Pods without a sleep lose no request either. The app exits at once, and each case has a stock control."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab import images, installed, manifests, workloads
from lab.cluster import NODES
from lab.manifests import OPT_IN, opted_in
from lab.scenarios.drains import drain
from lab.survey import surveying, urls_of
from lab.wait import wait_for
from lab.workloads import is_ready, is_terminating, name_of

STOPPING = "steadypod.dev/handover=stopping"
KINDS = ("Deployment", "StatefulSet", "DaemonSet")


def start(api, kinds, **options):
    """Workloads that have not opted in, from {name: kind}."""
    for name, kind in kinds.items():
        model = manifests.deployment(name, spread=True, **options)
        api.apply(model if kind == "Deployment" else manifests.as_kind(kind, model), manifests.service(name))
    workloads.wait_until_at_rest(api)


def opt_in(api, kind, name, **settings):
    api.patch(kind, name, {"metadata": {"annotations": opted_in(**settings)}})


def only_stock_lost(survey):
    print(survey)
    return bool(survey.lost) and all(name.startswith("stock") for name in survey.lost)


def stopping(api):
    return [pod for pod in api.list("Pod", labels=STOPPING) if not is_terminating(pod)]


def pod_on(api, name, node):
    return name_of(next(pod for pod in workloads.pods(api, name) if pod["spec"]["nodeName"] == node))


@pytest.mark.lossless
@pytest.mark.parametrize("times", [3, pytest.param(10, marks=pytest.mark.slow)])
def test_annotating_and_restarting_at_once_loses_nothing(api, times):
    names = [f"web-{number}" for number in range(times)] + ["stock-1", "stock-2"]
    start(api, dict.fromkeys(names, "Deployment"))
    with surveying(api, urls_of(api, *names), rate=25) as survey:
        for name in names:
            if name.startswith("web"):
                api.kubectl("annotate", "deployment", name, "steadypod.dev/enabled=true")
            api.kubectl("rollout", "restart", "deployment", name)
            workloads.wait_for_rollout(api, name)
            assert stopping(api) or name.startswith("stock"), "the rollout did not wait for the old pods"
        workloads.wait_until_at_rest(api)
    assert only_stock_lost(survey)
    assert api.list("Event", fields="reason=FailedDelete") == []
    assert api.list("Event", fields="reason=PodsUnprotected") == []


@pytest.mark.disruptive
@pytest.mark.slow
def test_older_pods_of_each_kind_are_restarted_scaled_down_deleted_and_drained(api):
    def restart(kind, name):
        api.kubectl("rollout", "restart", kind, name)

    def scale_down(kind, name):
        if kind == "DaemonSet":
            api.patch("Node", "n2", {"metadata": {"labels": {"lab.test/wanted": None}}})
        else:
            api.kubectl("scale", kind, name, "--replicas=1")

    def delete(_, name):
        api.kubectl("delete", "pod", name_of(workloads.pods(api, name)[0]))

    def evict(kind, name):
        if kind == "DaemonSet":  # kubectl leaves these alone, but other evictors do not.
            api.evict(pod_on(api, name, "n2"))
        else:
            drain(api, "n2", selector=f"app={name}")

    actions = {"restart": restart, "scale": scale_down, "delete": delete, "drain": evict}
    cases = {f"{verb}-{kind.lower()}": (kind, verb) for kind in KINDS for verb in actions}
    cases |= {f"stock-{verb}": ("Deployment", verb) for verb in actions}
    routed = {f"routed-{verb}": ("Deployment", verb) for verb in actions}
    for node in NODES:
        api.patch("Node", node, {"metadata": {"labels": {"lab.test/wanted": "true"}}})
    for name, (kind, verb) in (cases | routed).items():
        model = manifests.deployment(
            name,
            replicas=3 if verb == "drain" else 2,
            spread=True,
            image=images.NGINX if name in routed else images.APP,
            pod_spec={"nodeSelector": {"lab.test/wanted": "true"}} if name == "scale-daemonset" else {},
        )
        spec = model["spec"]["template"]["spec"]
        spec["containers"] = list(map(manifests.seldom_probed, spec["containers"]))
        for constraint in spec["topologySpreadConstraints"]:
            constraint |= {"whenUnsatisfiable": "DoNotSchedule", "nodeTaintsPolicy": "Honor"}
        api.apply(model if kind == "Deployment" else manifests.as_kind(kind, model), manifests.service(name))
    api.apply(*(each for name in routed for each in manifests.router(f"to-{name}", name, ["n1"])))
    workloads.wait_until_at_rest(api)
    assert not any(map(installed.is_protected, api.list("Pod")))

    urls = urls_of(api, *cases, *(f"to-{name}" for name in routed))
    with surveying(api, urls, rate=10, node="n1") as survey, ThreadPoolExecutor(len(urls)) as pool:
        running = []
        for name, (kind, verb) in sorted((cases | routed).items(), key=lambda case: case[1][1] == "drain"):
            if not name.startswith("stock"):
                opt_in(api, kind, name)
            running.append(pool.submit(actions[verb], kind, name))
            time.sleep(1.5)
        for each in running:
            each.result()
        api.kubectl("uncordon", "n2")
        workloads.wait_until_at_rest(api)
    assert only_stock_lost(survey)


@pytest.mark.disruptive
@pytest.mark.slow
def test_a_hook_that_does_not_wait_and_pods_admitted_while_the_webhook_was_down(api):
    quits = {"lifecycle": {"preStop": {"httpGet": {"path": "/crash?code=0", "port": manifests.PORT}}}}
    hooked = {"containers": [manifests.container() | quits]}
    start(api, {"hooked": "Deployment"}, annotations=OPT_IN, pod_spec=hooked)
    start(api, {"stock": "Deployment"}, pod_spec=hooked, replicas=3)
    with installed.stopped(api, "webhook"):
        start(api, {"missed": "Deployment"}, annotations=OPT_IN)
    assert not any(map(installed.is_protected, api.list("Pod")))
    wait_for(lambda: installed.protects(api))

    with surveying(api, urls_of(api, "hooked", "missed", "stock"), rate=80) as survey:
        for name in ("hooked", "missed", "stock"):
            workloads.restart(api, name)
        workloads.wait_until_at_rest(api)
    assert only_stock_lost(survey)


@pytest.mark.disruptive
@pytest.mark.parametrize(
    "parts",
    [
        ["webhook"],
        *(pytest.param(each, marks=pytest.mark.slow) for each in (["operator"], ["operator", "webhook"])),
    ],
    ids=" and ".join,
)
def test_a_delay_ends_whichever_part_is_killed(cluster, api, parts):
    start(api, {kind.lower(): kind for kind in KINDS[:2]})
    doomed = [pod for part in parts for pod in installed.own_pods(api, part)]
    for kind in KINDS[:2]:
        opt_in(api, kind, kind.lower(), drain_seconds=4)
        api.patch(kind, kind.lower(), {"spec": {"replicas": 1}})
    wait_for(lambda: len(stopping(api)) == 2, interval=0.05)
    for pod in doomed:  # Frozen is worse than dead: nothing restarts it, and calls to it time out.
        cluster.kill(pod, "STOP")
    try:
        # A pod that has left its ReplicaSet has only the operator to delete it, and serves until then.
        wait_for(lambda: all("operator" in parts and is_ready(pod) for pod in stopping(api)), 25)
        for pod in stopping(api):
            api.delete("Pod", name_of(pod))
        workloads.wait_until_at_rest(api)
    finally:
        for pod in doomed:
            cluster.kill(pod, "CONT")


def test_what_is_never_delayed(api):
    names = ("forced", "brief", "removed", "emptied", "unserved", "delayed")
    start(api, dict.fromkeys(names, "Deployment"))
    start(api, {"alone": "Deployment"}, replicas=1)
    for name in (*names, "alone"):
        opt_in(api, "Deployment", name, drain_seconds=600 if name == "delayed" else 5)
    first = {name: name_of(workloads.pods(api, name)[0]) for name in (*names, "alone")}

    api.kubectl("delete", "pod", first["delayed"], "--dry-run=server")
    api.kubectl("delete", "pod", first["forced"], "--force")
    api.kubectl("delete", "pod", first["brief"], "--now")
    api.kubectl("delete", "pod", first["alone"])
    api.kubectl("delete", "deployment", "removed", "--cascade=foreground")
    # With no Service left, the review finds no reason to delay only after the ReplicaSet has had its answer.
    api.delete("Service", "unserved")
    workloads.roll(api, "unserved")
    workloads.wait_for_old_pods(api, "unserved")
    api.patch("Deployment", "emptied", {"spec": {"replicas": 0}})
    wait_for(lambda: not workloads.pods(api, "emptied"))
    assert api.list("Event", fields="reason=DeletionDelayed") == []

    api.patch("Deployment", "delayed", {"spec": {"replicas": 1}})
    (pod,) = wait_for(lambda: stopping(api))
    assert not is_ready(pod)
    api.delete("Namespace", api.namespace)
    wait_for(lambda: not workloads.pods(api, "delayed"))


@pytest.mark.parametrize("now", [True, False], ids=["opted in", "opted out"])
def test_rollout_undo_leaves_the_opt_in_as_it_is(api, now):
    key = "steadypod.dev/enabled"
    before = {} if now else OPT_IN
    api.apply(manifests.deployment("web", replicas=1, annotations=before | {"other": "old"}))
    workloads.wait_for_rollout(api, "web")
    workloads.roll(api, "web")
    api.kubectl(
        "annotate", "--overwrite", "deployment", "web", "other=new", f"{key}=true" if now else f"{key}-"
    )
    wait_for(lambda: all((key in each["metadata"]["annotations"]) == now for each in api.list("ReplicaSet")))

    api.kubectl("rollout", "undo", "deployment", "web")
    annotations = api.get("Deployment", "web")["metadata"]["annotations"]
    assert annotations["other"] == "old", "Kubernetes no longer takes annotations back"
    assert (key in annotations) == now
    for owner in api.list("ReplicaSet"):
        wait_for(
            lambda o=owner: installed.is_protected(api.create(manifests.pod(owner=o), dry_run=True)) == now
        )


def test_a_label_opts_in_and_a_disagreement_is_reported(api):
    api.kubectl("label", "namespace", api.namespace, "steadypod.dev/enabled=true")
    (pod,) = workloads.deploy(api, manifests.deployment("web", replicas=1))
    assert installed.is_protected(pod)
    api.kubectl("label", "deployment", "web", "steadypod.dev/enabled=false")
    api.kubectl("annotate", "deployment", "web", "steadypod.dev/enabled=true")
    (event,) = wait_for(lambda: workloads.events(api, "Deployment", "web", "BadSetting"))
    assert "label" in event["message"]
