"""`status`, `check --cluster` and the checks that `drill` makes first, on a control plane with no nodes."""

import json

import pytest
import yaml

from lab import manifests
from lab.api_server import free_ports
from lab.wait import wait_for
from lab.workloads import name_of, pods
from steadypod.cluster.api import Api, ApiError

ON = {"steadypod.dev/enabled": "true"}
COMMANDS = [("status",), ("check", "--cluster"), ("drill", "deploy/web", "--yes")]
PARTS = ("steadypod-operator", "steadypod-webhook")
READY = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}


def install(api, **data):
    api.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "steadypod"}, "data": data})
    for name in PARTS:
        if not api.find("Deployment", name):
            part = manifests.deployment(name, replicas=1, annotations={"steadypod.dev/enabled": "false"})
            api.create(part)
            (pod,) = wait_for(lambda name=name: pods(api, name))
            api.patch("Pod", name_of(pod), {"status": READY}, "status")
            wait_for(lambda name=name: api.get("Deployment", name)["status"]["readyReplicas"])


def start(api, status=READY, **options):
    """A Deployment, whose one pod is given the status that a kubelet would report."""
    api.apply(manifests.service("web"), manifests.deployment("web", replicas=1, **options))
    [pod] = wait_for(lambda: pods(api, "web"))
    return api.patch("Pod", name_of(pod), {"status": status}, "status")


def status_of(live):
    [workload] = json.loads(live("status", "deploy/web", "-o", "json").stdout)["workloads"]
    return workload


def edited_kubeconfig(api, tmp_path, *, cluster=None, user=None):
    config = yaml.safe_load(api.kubeconfig.read_text())
    config["clusters"][0]["cluster"] |= cluster or {}
    config["users"][0]["user"] = user or config["users"][0]["user"]
    (tmp_path / "kubeconfig").write_text(yaml.dump(config))
    return tmp_path / "kubeconfig"


def token(api, role=None):
    if role:
        api.kubectl(
            "create",
            "rolebinding",
            role,
            f"--clusterrole={role}",
            f"--serviceaccount={api.namespace}:default",
        )
    return {"token": api.kubectl("create", "token", "default").strip()}


def only_line(result):
    [line] = result.stderr.splitlines()
    assert (result.exit_code, result.stdout) == (2, "")
    return line


@pytest.mark.parametrize("command", COMMANDS)
def test_no_cluster_or_no_permission_gets_one_line(steadypod, live, api, tmp_path, command):
    def complaint(**edits):
        return only_line(live(*command, "--kubeconfig", edited_kubeconfig(api, tmp_path, **edits)))

    assert "Cannot find a cluster" in only_line(steadypod(*command))
    assert "Cannot find a cluster" in only_line(live(*command, "--context", "absent"))
    assert "no answer from" in complaint(cluster={"server": f"https://127.0.0.1:{free_ports(1)[0]}"})
    assert "does not accept your credentials" in complaint(user={"token": "expired"})
    assert "is forbidden" in complaint(user=token(api))


def test_a_workload_is_named_as_for_kubectl(live, api):
    start(api)
    for reference in ("deploy/web", "Deployment/web", "deployments.apps/web"):
        assert f"Deployment {api.namespace}/web" in live("status", reference).stdout
    assert "is not KIND/NAME" in only_line(live("status", "web"))
    assert 'there is no StatefulSet "web"' in only_line(live("status", "sts/web"))


def test_status_says_where_each_setting_came_from_and_which_pods_lack_it(live, api):
    install(api, **{"failover-seconds": "45"})
    api.patch("Namespace", api.namespace, {"metadata": {"annotations": ON}})
    annotations = {"steadypod.dev/drain-seconds": "20s", "steadypod.dev/surge": "perhaps"}
    pod = start(api, annotations=annotations, pod_annotations={"steadypod.dev/unready-seconds": "2"})

    web = status_of(live)
    assert {
        each["name"]: (each["value"], each["source"])
        for each in web["settings"]
        if each["source"] != "default"
    } == {
        "enabled": (True, "namespace"),
        "drain-seconds": (20, "workload"),
        "unready-seconds": (2, "pod template"),
        "failover-seconds": (45, "chart defaults"),
    }
    assert web["state"] == "partly protected"
    assert web["pods"] == [{"name": name_of(pod), "node": "", "state": "Ready", "lacks": ["unready"]}]
    assert "perhaps" in web["ignored"][0]
    assert "lone replica" in {each["rule"]: each["reason"] for each in web["skipped"]}["failover"]
    assert "kubectl rollout restart deployment/web" in live("status", "deploy/web").stdout


@pytest.mark.parametrize("agent", [False, True])
def test_without_the_agent_both_commands_say_that_open_connections_hang(live, api, agent):
    install(api, **{"agent": "true"} if agent else {})
    start(api, annotations=ON)
    api.apply(manifests.service("web"))
    for command in (("status", "deploy/web"), ("check", "--cluster")):
        assert ("agent.enabled resets them" in " ".join(live(*command).stdout.split())) is not agent


def test_status_says_why_nothing_happened(live, api):
    start(api, annotations=ON)
    assert "not installed" in status_of(live)["reason"]
    install(api, paused="true")
    assert "paused" in status_of(live)["reason"]
    install(api, **{"namespace-selector": '{"matchLabels": {"team": "other"}}'})
    assert "leaves its namespace out" in status_of(live)["reason"]
    install(api)
    api.patch("Deployment", "web", {"metadata": {"annotations": {"steadypod.dev/enabled": "false"}}})
    assert status_of(live)["reason"] == "the workload opted out"


def test_status_explains_a_crash_loop_and_keeps_its_text_as_text(live, api):
    container = {
        "name": "app",
        "image": "app",
        "imageID": "",
        "ready": False,
        "restartCount": 4,
        "state": {"waiting": {"reason": "CrashLoopBackOff"}},
        "lastState": {"terminated": {"exitCode": 3, "reason": "[red]\x1b[2J"}},
    }
    start(api, {"phase": "Running", "containerStatuses": [container]})
    output = " ".join(live("status").stdout.split())
    assert r"CrashLoopBackOff: container app exited with code 3 ([red]\x1b[2J)" in output
    assert "is deleted at once, whatever its grace period" in output


def test_status_names_the_pod_that_blocks_a_recreate_rollout(live, api):
    pod = start(api, strategy=manifests.RECREATE)
    api.patch("Pod", name_of(pod), {"metadata": {"finalizers": ["example.com/backup"]}})
    try:
        api.patch("Deployment", "web", {"spec": {"template": {"metadata": {"labels": {"new": "yes"}}}}})
        wait_for(lambda: api.get("Pod", name_of(pod))["metadata"]["deletionTimestamp"])
        [blocker] = status_of(live)["blockers"]
    finally:
        api.patch("Pod", name_of(pod), {"metadata": {"finalizers": None}})
    assert blocker.startswith(name_of(pod))
    assert "blocks the Recreate rollout. Its finalizers are example.com/backup" in blocker


def mark(api, pod, stage):
    record = {"pod": pod["metadata"]["uid"], "deployment": "web", "hash": "", "since": 0, "deadline": 90}
    annotations = {"steadypod.dev/handover": json.dumps(record | {"cause": "eviction", "stage": stage})}
    api.patch("Pod", name_of(pod), {"metadata": {"annotations": annotations}})


def test_status_shows_a_handover_but_not_a_plain_eviction(live, api):
    pod = start(api)
    mark(api, pod, "stamped")
    assert status_of(live)["handovers"] == []
    mark(api, pod, "held")
    assert status_of(live)["handovers"] == [
        {"pod": name_of(pod), "cause": "eviction", "stage": "held", "deadline": "1970-01-01T00:01:30Z"}
    ]
    assert "held" in live("status", "deploy/web").stdout


def test_a_tenant_who_sees_only_its_namespace_gets_a_status_in_a_handover_too(live, api, tmp_path):
    pod = start(api, annotations=ON)
    binding = {"metadata": {"name": name_of(pod)}, "target": {"name": "n1"}}
    api.request("POST", api.path("Pod", name_of(pod), "binding"), json=binding)
    mark(api, pod, "held")
    kubeconfig = edited_kubeconfig(api, tmp_path, user=token(api, "view"))
    arguments = ("status", "--kubeconfig", kubeconfig, "--installed-in", "steadypod-system")
    result = wait_for(lambda: each if (each := live(*arguments)).exit_code == 0 else None)
    assert "deployment/web  1/1    protected  yes      yes    yes" in result.stdout
    assert "you may not read namespace steadypod-system" in result.stderr


def test_check_says_the_same_of_a_cluster_as_of_its_dump(steadypod, live, api):
    start(api)
    dump = api.kubectl("get", "all", "--output=yaml")
    [from_dump] = json.loads(steadypod("check", "-", "-o", "json", stdin=dump).stdout)["workloads"]
    [from_cluster] = json.loads(live("check", "--cluster", "-o", "json").stdout)["workloads"]
    assert from_cluster["forecast"] == from_dump["forecast"]
    assert (
        [each["fix"] for each in from_cluster["findings"]]
        == [each["fix"] for each in from_dump["findings"]]
        != []
    )


def test_drill_touches_nothing_until_all_is_in_order_and_agreed(live, api):
    start(api)
    assert "name it with --image" in only_line(live("drill", "deploy/web"))
    assert "set --port" in only_line(live("drill", "deploy/web", "--port", "81"))
    assert "set --service" in only_line(live("drill", "deploy/web", "--service", "other"))
    assert "cannot write" in only_line(live("drill", "deploy/web", "--html", "absent/report.html"))
    for answer in ("n\n", ""):
        refused = live("drill", "deploy/web", "--image", "steadypod", stdin=answer)
        assert refused.exit_code == 2
        assert "This will restart 1 pod" in refused.stderr
    assert len(api.list("Pod")) == 1
    assert api.get("Deployment", "web")["metadata"]["generation"] == 1


def test_status_says_what_is_covered_and_gates_on_it(live, api):
    install(api)
    api.patch("Namespace", api.namespace, {"metadata": {"annotations": ON}})
    start(api)
    web = status_of(live)
    assert {name: each["covered"] for name, each in web["coverage"].items()} == {
        "rollout": "yes",
        "drain": "yes",
        "node-loss": "no",
    }
    assert "annotate the workload" in web["coverage"]["node-loss"]["reason"]
    assert web["state"] == "partly protected"
    assert "Node drain  1 covered  2 not" in live("status").stdout
    for required, code in {"rollout,drain": 0, "node-loss": 1, "all": 1, "everything": 2}.items():
        result = live("status", "deploy/web", "--require", required, "--uncovered")
        assert (result.exit_code, "Coverage" in result.stdout) == (code, code == 1)


def test_status_fails_while_steadypod_is_down(live, api):
    install(api)
    start(api, annotations=ON)
    assert live("status").exit_code == 0
    api.delete("Deployment", PARTS[0])
    assert (live("status").exit_code, status_of(live)["coverage"]["drain"]["covered"]) == (1, "no")


def test_status_of_a_node_says_what_a_drain_would_break_and_what_holds_it_up(live, api):
    node = name_of(api.create({"apiVersion": "v1", "kind": "Node", "metadata": {"name": api.namespace}}))
    try:
        install(api)
        start(api, pod_spec={"nodeName": node})
        bare = name_of(api.create(manifests.pod(nodeName=node)))
        assert "down until its node is back" in live("status", f"node/{node}").stdout
        api.apply(manifests.budget("web", minAvailable=1))
        wait_for(lambda: api.get("PodDisruptionBudget", "web")["status"]["observedGeneration"])
        result = live("status", f"node/{node}", "--require=drain")
        assert "there is no node" in only_line(live("status", "node/absent"))
    finally:
        api.delete("Node", node)
    assert result.exit_code == 1
    assert bare in result.stdout
    assert "Budget web allows no eviction now" in result.stdout.partition("What holds up a drain now")[2]


def plugin(tmp_path, script):
    (tmp_path / "plugin.sh").write_text(script)
    version = "client.authentication.k8s.io/v1"
    return {"exec": {"apiVersion": version, "command": "sh", "args": [str(tmp_path / "plugin.sh"), version]}}


def test_a_credential_plugin_that_fails_is_named(live, api, tmp_path):
    kubeconfig = edited_kubeconfig(api, tmp_path, user=plugin(tmp_path, "echo 'SSO has expired' >&2; exit 3"))
    line = only_line(live("status", "--kubeconfig", kubeconfig))
    assert "The credential plugin of user lab failed" in line
    assert "SSO has expired" in line


async def test_a_token_that_has_run_out_is_renewed(api, tmp_path):
    credential = '{"apiVersion": "%s", "kind": "ExecCredential", "status": {"token": "%s"}}'
    user = plugin(tmp_path, f"printf '{credential}' $1 $(cat {tmp_path}/token)")
    (tmp_path / "token").write_text("expired")
    async with Api.connect(kubeconfig=str(edited_kubeconfig(api, tmp_path, user=user))) as client:
        with pytest.raises(ApiError, match="Unauthorized"):
            await client.list("Pod", api.namespace)
        (tmp_path / "token").write_text(
            yaml.safe_load(api.kubeconfig.read_text())["users"][0]["user"]["token"]
        )
        assert await client.list("Pod", api.namespace) == []
