"""Work that is shared among the cores gives what one core gives."""

import os
from pathlib import Path
from unittest.mock import Mock

import pytest
import yaml

from lab import manifests
from steadypod_cli.errors import UserError
from steadypod_cli.manifests import parser
from steadypod_cli.parallel import map_over_cores

MANY = 250


@pytest.fixture
def cores(monkeypatch):
    monkeypatch.setattr("threading.active_count", lambda: 1)  # pytest has threads of its own.
    monkeypatch.setattr(parser, "_PART", 10_000)
    return lambda number: monkeypatch.setattr(os, "process_cpu_count", lambda: number)


def documents():
    for number in range(MANY):
        name = f"app-{number}"
        pair = [manifests.deployment(name, replicas=number % 3), manifests.service(name)]
        yield yaml.safe_dump_all(pair, explicit_start=True)


def test_results_come_in_order_from_several_processes(cores):
    cores(3)
    numbers, processes = zip(
        *map_over_cores(lambda n: (n, os.getpid()), range(10), least_each=2), strict=True
    )
    assert numbers == tuple(range(10))
    assert len(set(processes)) == 3


def test_where_no_process_can_start_one_does_it_all(cores, monkeypatch):
    cores(3)
    monkeypatch.setattr(os, "fork", Mock(side_effect=BlockingIOError))
    assert map_over_cores(str, range(10), least_each=2) == list("0123456789")


def test_the_death_of_a_process_is_an_error(cores):
    cores(2)
    with pytest.raises(UserError, match="died"):
        map_over_cores(lambda n: n and os._exit(1), range(2), least_each=1)


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("ending", ["", "---\na: [\n", "%YAML 1.1\n---\nkind: x\n"])
def test_a_long_stream_gets_the_same_report_and_lines(steadypod, cores, monkeypatch, newline, ending):
    Path("all.yaml").write_text("".join(documents()) + ending, newline=newline)
    cores(2)
    shared = steadypod("check", "all.yaml")
    cores(1)
    monkeypatch.setattr(parser, "_PART", 2**30)
    alone = steadypod("check", "all.yaml")
    assert (shared.stdout, shared.stderr, shared.exit_code) == (alone.stdout, alone.stderr, alone.exit_code)
    assert "not valid YAML" in alone.stderr if "[" in ending else f"{MANY} workloads" in alone.stdout


def test_so_does_a_folder_with_a_bad_file(steadypod, cores):
    for number, text in enumerate([*documents(), "a: ["]):
        Path(f"{number}.yaml").write_text(text)
    cores(2)
    shared = steadypod("check", ".", "-o", "json")
    cores(1)
    assert shared.stdout == steadypod("check", ".", "-o", "json").stdout
    assert f"{MANY}.yaml:1: it is not valid YAML" in shared.stderr
