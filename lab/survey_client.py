"""The program of the pod that sends requests to many Services: `python -c THIS SECONDS RATE URL...`.

It prints "NUMBER TIME CAUSE" for each request that fails, and "sent TIME" every second.
"""

import asyncio
import sys
import time
from urllib.parse import urlsplit

from steadypod_cli.load import Client
from steadypod_cli.load.target import Target

TIMEOUT_SECONDS = 2


async def send(seconds: float, rate: int, urls: list[str]) -> None:
    targets = [Target(urlsplit(url), 1, TIMEOUT_SECONDS) for url in urls]

    async def attempt(number: int) -> None:
        if failure := await targets[number].attempt(Client.NEW):
            print(number, failure.time, failure.cause, flush=True)

    began = time.monotonic()
    async with asyncio.TaskGroup() as requests:
        for beat in range(int(seconds * rate)):
            for number in range(len(targets)):
                await asyncio.sleep(began + (beat + number / len(targets)) / rate - time.monotonic())
                requests.create_task(attempt(number))
            if beat % rate == 0:
                print("sent", time.time(), "so far", flush=True)


if __name__ == "__main__":
    asyncio.run(send(float(sys.argv[1]), int(sys.argv[2]), sys.argv[3:]))
