"""What the two service accounts may do, under RBAC and the write policy together."""

import time

import pytest

from lab import manifests, workloads
from lab.api import ApiError
from lab.installed import HANDOVER, PARTS, SILENT, toleration_seconds
from lab.lifecycle import NAMESPACE
from lab.wait import wait_for
from lab.workloads import fresh_namespace, name_of
from steadypod import marks
from steadypod.kube.objects import format_micro_time
from steadypod.rules.failover import readiness
from steadypod.rules.installation import registration

POLICY = "steadypod-writes"
REFUSED = f"{POLICY}.*steadypod may|cannot patch resource"
THEIR_TAINT = {"key": "example.com/gpu", "effect": "NoSchedule"}
OUR_TAINT = {"key": SILENT, "value": "0", "effect": "NoSchedule"}
NEW_IMAGE = [{"op": "replace", "path": "/spec/containers/0/image", "value": "other"}]
READY = {"type": "Ready", "status": "True"}


def try_patch(account, obj, patch, subresource=""):
    """A dry run, which is authorized and admitted like any write. Returns what the object would become."""
    metadata, style = obj["metadata"], "merge" if isinstance(patch, dict) else "json"
    path = account.within(metadata.get("namespace", "")).path(obj["kind"], metadata["name"], subresource)
    headers = {"Content-Type": f"application/{style}-patch+json"}
    return account.request("PATCH", path, json=patch, headers=headers, params={"dryRun": "All"}).json()


def is_refused(*args):
    try:
        try_patch(*args)
    except ApiError as error:
        return "steadypod may" in error.message
    return False


def add_node(api, taints=()):
    """A ready node with no address, so that the operator has nothing to probe."""
    node = {"metadata": {"generateName": "node-"}, "status": {"conditions": [READY]}}
    name = name_of(api.create({"apiVersion": "v1", "kind": "Node"} | node))
    return api.patch("Node", name, {"spec": {"taints": [*taints]}})


def start(api, pod, node):
    """Do the scheduler's and the kubelet's part."""
    binding = {"apiVersion": "v1", "kind": "Binding", "metadata": {"name": name_of(pod)}}
    target = {"target": {"name": name_of(node)}}
    api.request("POST", api.path("Pod", name_of(pod), "binding"), json=binding | target)
    conditions = [READY, {"type": "example.com/gate", "status": "False"}]
    return api.patch(
        "Pod", name_of(pod), {"status": {"phase": "Running", "conditions": conditions}}, "status"
    )


@pytest.fixture(scope="module")
def tenant(api_server):
    with fresh_namespace(api_server) as api:
        yield api


@pytest.fixture(scope="module")
def node(tenant):
    return add_node(tenant, [THEIR_TAINT])


@pytest.fixture(scope="module", autouse=True)
def pod(tenant, node, accounts):
    """A running pod, once the policy is in force."""
    manifest = manifests.pod(annotations={"note": "theirs"})
    manifest["metadata"]["labels"] = {"app": "web"}
    pod = start(tenant, tenant.create(manifest), node)
    wait_for(lambda: is_refused(accounts["operator"], pod, NEW_IMAGE))
    return pod


@pytest.fixture(params=PARTS)
def account(request, accounts):
    return accounts[request.param]


def test_the_policy_has_no_type_warnings(api_server):
    def status():
        policy = api_server.get("ValidatingAdmissionPolicy", POLICY)
        return policy["status"]["observedGeneration"] == policy["metadata"]["generation"] and policy["status"]

    assert wait_for(status)["typeChecking"] == {}


@pytest.mark.parametrize(
    "patch",
    [
        NEW_IMAGE,
        {"metadata": {"labels": {"app": "other"}}},
        {"metadata": {"labels": {"new": ""}}},
        {"metadata": {"labels": None}},
        {"metadata": {"annotations": {"note": None}}},
        {"metadata": {"annotations": {"steadypod.dev/force-delete": "true"}}},
        {"metadata": {"finalizers": ["example.com/keep"]}},
        {"spec": {"activeDeadlineSeconds": 1}},
        [{"op": "add", "path": "/spec/tolerations/-", "value": {"operator": "Exists"}}],
    ],
    ids=str,
)
def test_the_rest_of_a_pod_is_out_of_reach(account, pod, patch):
    assert is_refused(account, pod, patch)


def test_the_operator_can_only_take_readiness_away_and_give_that_back(accounts, tenant, pod, node):
    marked, unready = (start(tenant, tenant.create(manifests.pod()), node) for _ in range(2))
    changes = readiness.not_ready(marked, time.time()).changes
    accounts["operator"].within(tenant.namespace).patch("Pod", name_of(marked), changes, "status")
    back = [{"op": "replace", "path": "/status/conditions/0/status", "value": "True"}]
    assert workloads.is_ready(try_patch(accounts["operator"], marked, back, "status"))
    tenant.patch("Pod", name_of(unready), [back[0] | {"value": "False"}], "status")
    for target, patch in [
        (unready, back),
        (unready, changes),
        (pod, [{"op": "replace", "path": "/status/conditions/1/status", "value": "True"}]),
        (pod, {"status": {"conditions": None}}),
        (pod, {"status": {"podIP": "192.0.2.1"}}),
        (pod, {"metadata": {"labels": {"app": "other"}}}),
    ]:
        assert is_refused(accounts["operator"], target, patch, "status"), patch


def test_neither_may_give_a_budget_room(account, tenant):
    name = name_of(tenant.create(manifests.budget(account.kubeconfig.parent.name, minAvailable=0)))
    budget = tenant.get("PodDisruptionBudget", name)
    assert is_refused(account, budget, {"status": {"disruptionsAllowed": 5}}, "status")
    assert is_refused(account, budget, {"status": {"currentHealthy": 5}}, "status")


def test_the_webhook_may_take_a_pod_out_of_service_but_not_put_it_back(accounts, tenant, node):
    target = start(tenant, tenant.create(manifests.pod()), node)
    out, back = (
        [{"op": "replace", "path": "/status/conditions/0/status", "value": v}] for v in ("False", "True")
    )
    accounts["webhook"].within(tenant.namespace).patch("Pod", name_of(target), out, "status")
    assert is_refused(accounts["webhook"], target, back, "status")


@pytest.mark.parametrize(
    "patch",
    [
        {"spec": {"taints": []}},
        {"spec": {"taints": [OUR_TAINT]}},
        {
            "spec": {
                "taints": [THEIR_TAINT, {"key": "node.kubernetes.io/out-of-service", "effect": "NoExecute"}]
            }
        },
        {"spec": {"taints": [THEIR_TAINT, OUR_TAINT | {"effect": "NoExecute"}]}},
        {"spec": {"unschedulable": True}},
        {"metadata": {"labels": {"zone": "other"}}},
    ],
    ids=str,
)
def test_the_rest_of_a_node_is_out_of_reach(account, node, patch):
    with pytest.raises(ApiError, match=REFUSED):
        try_patch(account, node, patch)


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("/0/clientConfig", {"url": "https://webhook.invalid/"}),
        ("/0/clientConfig/service/name", "other"),
        ("/0/clientConfig/service/namespace", "other"),
        ("/0/clientConfig/service/port", 8080),
        ("/0/clientConfig/service/path", "/other"),
        ("/0/rules/0/resources", ["secrets"]),
        ("/0/failurePolicy", "Fail"),
        ("/0/namespaceSelector", {}),
        ("", []),
    ],
)
def test_a_webhook_cannot_be_redirected_widened_or_removed(account, registrations, path, value):
    for each in registrations():
        with pytest.raises(ApiError, match=REFUSED):
            try_patch(account, each, [{"op": "add", "path": f"/webhooks{path}", "value": value}])


def test_other_secrets_are_out_of_reach(account, tenant):
    for namespace in (tenant.namespace, NAMESPACE):
        with pytest.raises(ApiError, match=r"403.*cannot get"):
            account.within(namespace).get("Secret", "password")
        with pytest.raises(ApiError, match=r"403.*cannot list"):
            account.within(namespace).list("Secret")


@pytest.mark.parametrize(
    ("name", "kind"), [("other", "Opaque"), ("steadypod-webhook-tls", "kubernetes.io/service-account-token")]
)
def test_the_operator_creates_no_secret_but_its_certificate(accounts, name, kind):
    metadata = {"name": name, "annotations": {"kubernetes.io/service-account.name": "default"}}
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "type": kind}
    with pytest.raises(ApiError, match="steadypod may create only"):
        accounts["operator"].create(secret, dry_run=True)


def test_without_the_policy_rbac_would_allow_a_new_image(api_server, accounts, pod):
    kind = "ValidatingAdmissionPolicyBinding"
    api_server.patch(kind, POLICY, {"spec": {"validationActions": ["Audit"]}})
    try:
        for account in accounts.values():
            changed = wait_for(lambda account=account: try_patch(account, pod, NEW_IMAGE))
            assert changed["spec"]["containers"][0]["image"] == "other"
    finally:
        api_server.patch(kind, POLICY, {"spec": {"validationActions": ["Deny"]}})
        wait_for(lambda: is_refused(accounts["operator"], pod, NEW_IMAGE))


@pytest.mark.parametrize("others", [[], [THEIR_TAINT]], ids=["no taints", "another's taint"])
def test_the_operator_may_set_and_lift_its_taint(accounts, tenant, others):
    name = name_of(add_node(tenant, others))
    for taints in ([*others, OUR_TAINT], others):
        node = accounts["operator"].patch("Node", name, {"spec": {"taints": taints}})
        assert node["spec"].get("taints", []) == taints


def test_the_operator_lifts_the_taint_of_0_1_0(tenant, operator):
    name = name_of(add_node(tenant, [THEIR_TAINT, OUR_TAINT | {"key": "steadypod.dev/silent"}]))
    leases = tenant.within("kube-node-lease")
    leases.create(manifests.lease(name))

    def is_lifted_after_a_renewal():
        leases.patch("Lease", name, {"spec": {"renewTime": format_micro_time(time.time())}})
        return tenant.get("Node", name)["spec"]["taints"] == [THEIR_TAINT]

    wait_for(is_lifted_after_a_renewal, interval=0.3)


def test_empty_zero_and_unknown_fields_do_not_get_a_write_refused(accounts, tenant):
    zeros = {"terminationGracePeriodSeconds": 0, "enableServiceLinks": False, "securityContext": {}}
    manifest = manifests.pod(**zeros, volumes=[{"name": "scratch", "emptyDir": {}}])
    manifest["metadata"]["finalizers"] = ["example.com/keep"]
    pod = tenant.create(manifest)
    tenant.delete("Pod", name_of(pod))
    tolerations = [each | {"tolerationSeconds": 0} for each in pod["spec"]["tolerations"]]
    mark = {"metadata": {"labels": {HANDOVER: "stamped"}, "annotations": {HANDOVER: "{}"}}}
    assert try_patch(accounts["webhook"], pod, mark)["metadata"]["labels"] == {HANDOVER: "stamped"}
    edit = {"spec": {"tolerations": tolerations, "fromANewerRelease": True}}
    assert toleration_seconds(try_patch(accounts["operator"], pod, mark | edit)) == {0}


def test_the_operator_may_make_its_rarer_writes(accounts, tenant, operator, registrations):
    account, home = accounts["operator"], tenant.within(NAMESPACE)
    tenant.create(manifests.deployment("idle", replicas=0))
    (revision,) = wait_for(lambda: tenant.list("ReplicaSet", labels="app=idle"))
    woken = try_patch(account, revision, {"metadata": {"annotations": {marks.WOKEN: "now"}}}, "status")
    assert woken["metadata"]["annotations"][marks.WOKEN] == "now"
    for each in registrations():
        changes = registration.reconnect(each, time.time()).changes
        assert try_patch(account, each, changes)["webhooks"] == changes["webhooks"] != each["webhooks"]
    pause, renew = {"data": {"paused": "true"}}, {"data": {"ca.crt": ""}}
    assert try_patch(account, home.get("ConfigMap", "steadypod"), pause)["data"]["paused"] == "true"
    assert try_patch(account, home.get("Secret", "steadypod-webhook-tls"), renew)["data"]["ca.crt"] == ""


def test_a_handover_runs_under_the_service_accounts(api, operator, webhook, registrations):
    """Both real processes: tolerations, a hold, a release, an undo, an eviction and a clean-up."""
    node = add_node(api)
    api.create(manifests.deployment("web", replicas=1, annotations=manifests.opted_in(keep_failed_seconds=0)))
    name = name_of(start(api, wait_for(lambda: workloads.pods(api, "web"))[0], node))

    def pod():
        return api.get("Pod", name)

    def drain():
        api.patch("Node", name_of(node), {"spec": {"unschedulable": True}})
        request = {"uid": "1", "namespace": api.namespace, "name": name, "subResource": "eviction"}
        review = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}
        path = registrations()[1]["webhooks"][0]["clientConfig"]["service"]["path"]
        with webhook.client() as client:
            assert client.post(path, json=review).json()["response"]["status"]["code"] == 429
        wait_for(lambda: pod()["metadata"]["ownerReferences"][0]["kind"] == "Deployment")
        return wait_for(lambda: [each for each in workloads.pods(api, "web") if name_of(each) != name])[0]

    wait_for(lambda: toleration_seconds(pod()) == {30})
    drain()
    api.patch("Node", name_of(node), {"spec": {"unschedulable": False}})
    wait_for(lambda: pod()["metadata"]["ownerReferences"][0]["kind"] == "ReplicaSet")
    wait_for(lambda: len(workloads.pods(api, "web")) == 1)

    replacement = name_of(start(api, drain(), add_node(api)))
    wait_for(lambda: workloads.is_terminating(pod()))

    api.patch("Pod", replacement, {"status": {"phase": "Failed"}}, "status")
    wait_for(lambda: not api.find("Pod", replacement))
    assert workloads.events(api, "Deployment", "web", "EvictionHeld")
    assert not [line for part in (operator, webhook) for line in part.log() if "forbidden" in str(line)]
