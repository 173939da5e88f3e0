import pytest

from tests.support.imap_crashes import kill_sorter


@pytest.mark.parametrize("kind", ["whole", "no-move"])
async def test_a_killed_sorter_loses_and_doubles_nothing(server, tmp_path, kind):
    await kill_sorter(server, tmp_path / "data", kind, kills=2)
