import sys

import pytest
from hypothesis import HealthCheck, settings

from popfilter.config import Settings
from popfilter.service.home import open_home
from popfilter.service.services import open_services

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=10 if sys.platform == "win32" else 60,  # Wine is slow
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
async def home(tmp_path):
    async with open_home(Settings(tmp_path / "data")) as opened:
        yield opened


@pytest.fixture
async def services(tmp_path):
    async with open_services(Settings(tmp_path / "data"), "http://127.0.0.1:8080") as opened:
        yield opened
