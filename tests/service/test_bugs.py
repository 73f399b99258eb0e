"""What a bug looks like from outside, and the pool's own upkeep."""

import asyncio
import json
import os

import httpx
import psutil
import pytest

from app.errors import Stalled
from app.logs import Crash, trace
from app.main import create_app
from app.pool import Pool
from app.services import Services
from app.settings import Settings
from tests.servers import eventually
from tests.service.support import refusal


def divide(stores, cell):
    raise ZeroDivisionError(cell)


def process_id(stores):
    return os.getpid()


def test_a_bug_gives_a_problem_document_and_a_log_without_its_message(tmp_path, monkeypatch, capfd):
    services = Services.open(Settings(data_dir=tmp_path))
    monkeypatch.setattr(services.stores.models, "page", lambda *_: divide(None, "private"))

    async def ask():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(create_app(services))) as client:
            return await client.get("http://localhost/models")

    reply = asyncio.run(ask())
    refusal(reply, 500, "internal_error")
    log = eventually(lambda: capfd.readouterr().err)
    failure = json.loads(log.splitlines()[0])
    assert failure["request_id"] == reply.json()["request_id"]
    assert failure["trace"][-1] == "ZeroDivisionError"
    assert "private" not in log + reply.text


def test_a_process_outlives_a_bug_skips_abandoned_work_and_ends_when_idle(tmp_path):
    async def hung_up():
        return True

    async def use(pool):
        process = psutil.Process(await pool.run(process_id))
        with pytest.raises(Crash) as crash:
            await pool.run(divide, "private")
        assert trace(crash.value)[-2].endswith("in divide")
        assert "private" not in str(crash.value)
        with pytest.raises(Stalled):
            await pool.run(divide, "never", abandoned=hung_up)
        assert await pool.run(process_id) == process.pid
        async with asyncio.timeout(20):
            while process.is_running():
                await asyncio.sleep(0.05)

    asyncio.run(use(Pool(Settings(data_dir=tmp_path, pool_idle_seconds=0.3))))
