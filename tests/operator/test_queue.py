"""What the queue does with a pass that fails."""

import pytest

from steadypod.cluster.api import ApiError
from steadypod.kube.objects import Key
from steadypod_operator.queue import WorkQueue, WriteFailedError

KEY = Key("Deployment", "shop", "web")


async def retry_after_many(error):
    async def fail(_):
        raise error

    queue = WorkQueue()
    return [await queue._attempt(KEY, fail) for _ in range(10)][-1]


@pytest.mark.parametrize(("again_in", "seconds"), [(None, 10), (1, 1), (3600, 10)])
async def test_a_failed_write_keeps_the_plans_timer(again_in, seconds):
    assert await retry_after_many(WriteFailedError(again_in)) == seconds


@pytest.mark.parametrize(("error", "is_bug"), [(ApiError(500, "etcd"), False), (KeyError("spec"), True)])
async def test_a_bug_is_logged_with_its_traceback(caplog, error, is_bug):
    await retry_after_many(error)
    assert ("Traceback" in caplog.text) == is_bug
    assert caplog.records[0].error == repr(error)
