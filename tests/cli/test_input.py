"""Files as people save them, and files that are wrong."""

import json
import os
import subprocess
import sys
import tracemalloc
from pathlib import Path

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from steadypod_cli.manifests import files
from steadypod_cli.manifests.located import InputError, Location, Manifest, Origin
from steadypod_cli.manifests.parser import parse
from steadypod_cli.manifests.validation import validate

WEB = """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations:
    note: café 🚀
spec:
  replicas: 3
  selector:
    matchLabels: &labels
      app: web
  template:
    metadata:
      labels: *labels
    spec:
      containers:
        - name: app
          image: web
          ports:
            - containerPort: 8080
"""
OBJECT = json.loads(json.dumps(yaml.safe_load(WEB)))
DUMPED = OBJECT | {
    "metadata": OBJECT["metadata"] | {"uid": "1", "namespace": "default", "creationTimestamp": None},
    "status": {"replicas": 3},
}
REVISION = DUMPED | {
    "kind": "ReplicaSet",
    "metadata": {
        "name": "web-1",
        "ownerReferences": [{"kind": "Deployment", "name": "web", "controller": True}],
    },
}
BARE_ITEM = {key: OBJECT[key] for key in ("metadata", "spec")}
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(60))
TOWER = "a0: &a0 []\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(200))


def without_places(output):
    return json.loads(output, object_hook=lambda each: each | {"file": None, "line": None})


@pytest.mark.parametrize("command", ["check", "preview"])
@pytest.mark.parametrize(
    "content",
    [
        pytest.param(WEB.encode("utf-8-sig"), id="byte-order mark"),
        pytest.param(WEB.replace("\n", "\r\n").encode("utf-16"), id="PowerShell"),
        pytest.param(WEB.replace("\n", "\r\n").encode(), id="CRLF"),
        pytest.param(
            f"---\n# Source: x.yaml\n---\n\n---\n\ufeff{WEB}...\n---\n".encode(), id="empty documents"
        ),
        pytest.param(json.dumps(OBJECT, indent="\t").encode(), id="JSON"),
        pytest.param(json.dumps([OBJECT]).encode(), id="JSON array"),
        pytest.param(f'{{"apiVersion": "v1", "kind": "Secret"}}\n{json.dumps(OBJECT)}\n'.encode(), id="jq"),
        pytest.param(yaml.dump({"kind": "List", "items": [REVISION, DUMPED]}).encode(), id="kubectl get all"),
        pytest.param(
            json.dumps({"apiVersion": "apps/v1", "kind": "DeploymentList", "items": [BARE_ITEM]}).encode(),
            id="the API's list",
        ),
        pytest.param(WEB.replace("labels: *labels", "labels: {<<: *labels}").encode(), id="merge key"),
        pytest.param(f"{WEB}          lifecycle:\n      tolerations: null\n".encode(), id="null fields"),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(steadypod, command, content):
    Path("saved").write_bytes(content)
    clean = steadypod(command, "-", "-o", "json", stdin=WEB)
    saved = steadypod(command, "saved", "-o", "json")
    assert (saved.exit_code, saved.stderr) == (clean.exit_code, "")
    assert without_places(saved.stdout) == without_places(clean.stdout)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("0644", 420),
        ("0x1F", 31),
        ("yes", True),
        ("'yes'", "yes"),
        ("22:22", "22:22"),
        ("2024-01-02", "2024-01-02"),
        ("0.5", 0.5),
        ("=", "="),
        ("9" * 5000, "9" * 5000),
    ],
    ids=lambda each: str(each)[:12],
)
def test_scalars_have_the_types_that_kubernetes_gives_them(text, value):
    assert [each.value for each in parse(f"key: {text}", "file")] == [{"key": value}]


@pytest.mark.parametrize("command", ["check", "preview"])
@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("a: b\n  c: d\n", "bad.yaml:2: it is not valid YAML"),
        ("a:\n\tb: c\n", "bad.yaml:2: it is not valid YAML: indent with spaces"),
        ("a: b\nc: \x00d\n", "bad.yaml:2: it is not valid YAML: control characters"),
        (b"a: b\nc: caf\xe9\n", "bad.yaml:2: it is not Unicode text"),
        ("just some words\n", "bad.yaml: it holds no Kubernetes object"),
        (WEB.replace("3", "{{ .Values.replicas }}"), "bad.yaml:8: it is an unrendered template"),
        (WEB.replace("3", "${REPLICAS}"), "bad.yaml:8: it is an unrendered template"),
        (
            WEB.replace("name: web", "name: web-{{ .Release.Name }}"),
            "bad.yaml:4: it is an unrendered template",
        ),
        ("{{- if .Values.web }}\n" + WEB, "bad.yaml:1: it is an unrendered template"),
        (
            WEB.replace("3", "three"),
            'bad.yaml:8: in a Deployment, spec.replicas must be a whole number, not "three"',
        ),
        (WEB.replace("café 🚀", "true"), "annotations.note must be text, not true; put it in quotes"),
        (WEB.replace("- containerPort: 8080", "- 8080"), "ports[0] must be a mapping, not 8080"),
        (WEB.replace("containers", "container"), "spec.template.spec.containers is missing"),
        (WEB.replace("kind: Deployment\n", ""), "bad.yaml:1: an object has no kind"),
        (WEB.replace("apps/v1", "extensions/v1beta1"), "use apps/v1"),
        (WEB.replace("Deployment", "deployment"), "bad.yaml:2: there is no kind"),
        (BOMB, "its aliases expand it past the limit"),
        ("a: &a [*a]\n", "names no anchor that ends before it"),
        ("[" * 500_000, "nest"),
        ("- " * 101 + "x", "nested past the limit of 100 levels"),
        (TOWER, "nested past the limit of 100 levels"),
    ],
    ids=lambda each: str(each)[-30:],
)
def test_a_bad_file_is_named_with_the_cause_and_hides_no_other(steadypod, command, content, complaint):
    Path("bad.yaml").write_bytes(content.encode() if isinstance(content, str) else content)
    Path("good.yaml").write_bytes(WEB.encode())
    result = steadypod(command, "bad.yaml", "good.yaml")
    [line] = result.stderr.splitlines()
    assert result.exit_code == 2
    assert line.startswith("error: bad.yaml")
    assert complaint in line
    assert "Deployment default/web  good.yaml:1" in result.stdout


def fault_in(obj):
    with pytest.raises(InputError) as caught:
        validate(obj)
    return caught.value


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("  minReadySeconds: '5'", 'minReadySeconds must be a whole number, not "5"; remove the quotes'),
        ("      nodeSelector: {gpu: true}", "nodeSelector.gpu must be text, not true; put it in quotes"),
        ("      nodeSelector: {gpu: []}", "nodeSelector.gpu must be text, not a list"),
        ("      tolerations: [{value: 1}]", "tolerations[0].value must be text, not 1; put it in quotes"),
        ("      volumes: [{hostPath: {path: {}}}]", "hostPath.path must be text, not a mapping"),
        ("      initContainers: [{name: []}]", "initContainers[0].name is missing"),
        ("      initContainers: [{name: a, image: []}]", "at most 512 characters, not a list"),
        ("      containers: []", "spec.template.spec.containers is missing"),
        ("              hostPort: true", "ports[0].hostPort must be a whole number, not true"),
        ("          volumeMounts: [{readOnly: 1}]", "readOnly must be true or false, not 1"),
        ("          livenessProbe: {tcpSocket: {port: 0.5}}", "must be a port's number or name, not 0.5"),
        (f"      affinity: {{podAntiAffinity: {{{REQUIRED}: [{{}}]}}}}", "[0].topologyKey is missing"),
        (
            f"      affinity: {{nodeAffinity: {{{REQUIRED}: "
            "{nodeSelectorTerms: [{matchFields: [{values: [~]}]}]}}}",
            "nodeSelectorTerms[0].matchFields[0].values[0] must be text, not empty",
        ),
    ],
)
def test_a_wrong_field_is_named_with_its_line(line, complaint):
    fault = fault_in(Manifest(*parse(WEB + line, "file"), Origin("file")))
    assert fault.location == Location("file", 21)
    assert fault.cause.endswith(complaint)


@pytest.mark.parametrize("field", ["labels", "ownerReferences"])
def test_only_the_first_of_many_wrong_items_costs_anything(field):
    wrong = dict.fromkeys(map(str, range(50_000)), 1)
    obj = OBJECT | {"metadata": {field: wrong if field == "labels" else list(wrong)}}
    validate(OBJECT)  # Builds the validator, which is not to be measured.
    tracemalloc.start()
    try:
        fault_in(obj)
        assert tracemalloc.get_traced_memory()[1] < 2**20
    finally:
        tracemalloc.stop()


def test_a_file_past_the_limit_is_refused(steadypod):
    with Path("huge.yaml").open("wb") as file:
        file.truncate(files.LARGEST_FILE + 1)
    result = steadypod("check", "huge.yaml", "absent.yaml")
    assert result.exit_code == 2
    assert result.stderr.splitlines() == [
        "error: huge.yaml: it is past the limit of 64 MiB; split it",
        "error: absent.yaml: no such file or directory",
    ]


def test_a_folder_is_read_in_depth_and_its_other_files_are_passed_over(steadypod):
    contents = {"a/b/web.YML": WEB, "a/values.yaml": "replicas: 3", "a/.git/x.yaml": "{", "a/notes.txt": "{"}
    for name, text in contents.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(text.encode())
    report = json.loads(steadypod("check", "a", "a/b/web.YML", "-o", "json").stdout)
    assert [each["file"] for each in report["workloads"]] == ["a/b/web.YML"]
    assert report["errors"] == []


@pytest.mark.parametrize("command", ["check", "preview"])
def test_a_name_can_neither_style_nor_steer_the_terminal(steadypod, command):
    result = steadypod(command, "-", stdin=WEB.replace("name: web", r'name: "[red]\e[2J\x9b"'))
    assert r"Deployment default/[red]\x1b[2J\x9b" in result.stdout


@pytest.mark.parametrize("output", ["text", "json"])
def test_a_terminal_without_unicode_still_gets_the_report(output):
    command = [Path(sys.executable).with_name("steadypod"), "check", "-", "-o", output]
    content = WEB.replace("name: web", "name: wéb").encode()
    done = subprocess.run(command, input=content, capture_output=True, env={"PYTHONIOENCODING": "ascii"})
    assert (done.returncode, done.stderr) == (1, b"")
    assert b"no-drain" in done.stdout


def places(value):
    for step in value if isinstance(value, dict) else range(len(value)):
        yield value, step
        if isinstance(value[step], dict | list):
            yield from places(value[step])


@settings(max_examples=60, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.data())
def test_no_wrong_value_anywhere_causes_a_crash(steadypod, data):
    objects = json.loads(
        json.dumps(list(yaml.safe_load_all(Path(__file__).with_name("shop.yaml").read_text())))
    )
    spots = list(places(objects))
    holder, step = spots[data.draw(st.integers(0, len(spots) - 1))]
    holder[step] = data.draw(
        st.sampled_from([None, True, -1, 0, 10**17, 0.5, "", "x", "5%", [], [[]], {}, [{}]])
    )
    for command in ("check", "preview"):
        result = steadypod(command, "-", stdin=json.dumps(objects))
        assert (result.exit_code == 2) == result.stderr.startswith("error: <stdin>")


def test_every_real_manifest_is_read(steadypod):
    folder = os.environ.get("STEADYPOD_TEST_MANIFESTS")
    if not folder:
        pytest.skip("STEADYPOD_TEST_MANIFESTS names no folder of real manifests")
    report = json.loads(steadypod("check", folder, "-o", "json").stdout)
    pods = json.loads(steadypod("preview", folder, "-o", "json").stdout)["items"]
    assert report["errors"] == []
    assert len(pods) == len(report["workloads"]) + len(report["skipped"]) > 0
    assert all(finding["line"] for each in report["workloads"] for finding in each["findings"])
