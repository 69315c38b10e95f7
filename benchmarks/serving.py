"""Requests a second from `usm serve` and from `mlflow models serve`, under many clients.

python benchmarks/serving.py MODEL FILE [--clients 32] [--seconds 20]

Each client sends one of the file's problems, waits for the reply, and sends the next. The servers
run in turn, each with its defaults. A request is lost unless its reply has the model's own answer.

`usm serve` is also sent the heaviest requests that it allows, with short ones behind them.
"""

import argparse
import asyncio
import itertools
import os
import signal
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import aiohttp

import usm
from usm.data.rows.dataset import read_dataset
from usm.data.text.problem import MAX_CHARACTERS, MAX_QUANTITIES
from usm.serving.app import MOST_BYTES
from usm.serving.schemas import MOST_TEXTS
from usm.storage.location import Location
from usm.tracking.pyfunc import save_pyfunc

HOST = "127.0.0.1"
# The path, the request's key and the reply's.
PROTOCOLS = {
    "usm": ("solve", "texts", "solutions"),
    "mlflow": ("invocations", "inputs", "predictions"),
}


@contextmanager
def serving(arguments, folder):
    """Yield the server's address once it listens."""
    with socket.create_server((HOST, 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", *arguments, "--host", HOST, "--port", str(port)]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    log = Path(folder, "server.log")
    with log.open("w") as stream:
        server = subprocess.Popen(
            command,
            env=os.environ | {"PATH": path, "MLFLOW_TRACKING_URI": f"sqlite:///{folder}/mlflow.db"},
            stdout=stream,
            stderr=stream,
            start_new_session=True,
        )
    try:
        while not is_listening(port):
            if server.poll() is not None:
                sys.exit(log.read_text())
            time.sleep(0.2)
        yield f"http://{HOST}:{port}"
    finally:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)  # MLflow's server is a grandchild
        server.wait()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


async def load(address, protocol, answers, clients, seconds):
    """Return the answered requests a second, their latencies, and how many were lost."""
    path, request_key, reply_key = protocol
    texts, latencies, lost = itertools.cycle(answers), [], 0

    async def client(session):
        nonlocal lost
        while (sent := time.perf_counter()) < started + seconds:
            text, is_answered = next(texts), False
            with suppress(aiohttp.ClientError, TimeoutError):
                async with session.post(f"{address}/{path}", json={request_key: [text]}) as reply:
                    reply.raise_for_status()
                    is_answered = (await reply.json())[reply_key][0]["answer"] == answers[text]
            latencies.extend([time.perf_counter() - sent] * is_answered)
            lost += not is_answered

    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0), timeout=aiohttp.ClientTimeout(30)
    ) as session:
        started = time.perf_counter()
        await asyncio.gather(*(client(session) for _ in range(clients)))
        return len(latencies) / (time.perf_counter() - started), latencies, lost


async def behind(address, heavy, short):
    """Return the heavy request's seconds, and the longest wait of a short one sent meanwhile."""
    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(3600)) as session:

        async def seconds_for(texts):
            sent = time.perf_counter()
            async with session.post(f"{address}/solve", json={"texts": texts}) as reply:
                reply.raise_for_status()
                assert (await reply.json())["solutions"][0]["equation"], "it was refused"
            return time.perf_counter() - sent

        slow, waits = asyncio.create_task(seconds_for(heavy)), []
        while not slow.done():
            waits.append(await seconds_for([short]))
        return slow.result(), max(waits)


def measure_fairness(address, short):
    """The body's size is limited, so it holds either the most texts or the longest ones."""
    quantities = " ".join(f"Add {number}." for number in range(2, 2 + MAX_QUANTITIES))
    for count in (MOST_TEXTS, MOST_BYTES // MAX_CHARACTERS):
        room = min(MOST_BYTES // count - 10, MAX_CHARACTERS) - len(quantities)
        text = quantities + " So is it." * (room // 10)
        whole, wait = asyncio.run(behind(address, [text] * count, short))
        print(
            f"{count:,} texts of {len(text):,} characters took {whole:.1f} s; a short request "
            f"waited at most {wait:.2f} s, 1/{whole / wait:.0f} of that",
            flush=True,
        )


def measure(name, address, answers, options):
    asyncio.run(load(address, PROTOCOLS[name], answers, 4, options.seconds / 5))  # to warm up
    rate, latencies, lost = asyncio.run(
        load(address, PROTOCOLS[name], answers, options.clients, options.seconds)
    )
    cuts = statistics.quantiles(latencies, n=100, method="inclusive")
    print(
        f"{name}: {rate:.1f} requests a second; median {1000 * cuts[49]:,.0f} ms, "
        f"99th percentile {1000 * cuts[98]:,.0f} ms; {len(latencies):,} answered, {lost:,} lost",
        flush=True,
    )
    return rate


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", type=Path, help="a model's own folder, not its run's")
    parser.add_argument("file")
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--seconds", type=float, default=20)
    options = parser.parse_args()
    os.environ.update(MLFLOW_DISABLE_TELEMETRY="true", MLFLOW_MODEL_CATALOG_URI="")
    texts = [row.text for row in itertools.islice(read_dataset(options.file), 500) if row.problem]
    solutions = usm.load(options.model).solve_many(texts)
    answers = {text: each.answer for text, each in zip(texts, solutions, strict=True)}
    rates = {}
    with tempfile.TemporaryDirectory() as folder:
        save_pyfunc(Location.of(options.model), pyfunc := Path(folder, "pyfunc"))
        for arguments in (
            ["usm", "serve", options.model],
            ["mlflow", "models", "serve", "-m", pyfunc, "--env-manager", "local"],
        ):
            with serving(arguments, folder) as address:
                rates[arguments[0]] = measure(arguments[0], address, answers, options)
                if arguments[0] == "usm":
                    measure_fairness(address, texts[0])
    print(f"usm serve has {rates['usm'] / rates['mlflow']:.1f} times the throughput")


if __name__ == "__main__":
    main()
