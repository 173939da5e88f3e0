"""Changing the settings for classifying and for the history."""

import asyncio
from collections.abc import Mapping
from typing import Any

from popfilter.config import Classifier
from popfilter.models import FieldError
from popfilter.service.admin import upkeep
from popfilter.service.home import Home


def check_cutoffs(ham_cutoff: float, spam_cutoff: float) -> None:
    if ham_cutoff > spam_cutoff:
        raise FieldError(
            f"Good mail up to {ham_cutoff:g} would overlap junk from {spam_cutoff:g}; lower the "
            "first or raise the second.",
            "ham_cutoff",
        )


async def change_classifier(home: Home, wanted: Mapping[str, Any]) -> None:
    """Only what differs is written, so that the rest goes on following the defaults."""
    home.settings.refresh()
    now = home.settings.current.classifier
    check_cutoffs(
        wanted.get("ham_cutoff", now.ham_cutoff), wanted.get("spam_cutoff", now.spam_cutoff)
    )
    changes: dict[tuple[str, ...], object] = {
        ("classifier", name): wanted[name]
        for name in Classifier.__struct_fields__
        if name in wanted and wanted[name] != getattr(now, name)
    }
    if changes:
        await asyncio.to_thread(home.settings.update, changes)


async def change_history_days(home: Home, days: int, *, may_erase: int | None) -> bool:
    """False, with nothing saved, until the user has agreed to all that a shorter history erases."""
    home.settings.refresh()
    now = home.settings.current.history.days
    if days < now and (may_erase is None or may_erase < await upkeep.would_purge(home, days)):
        return False
    if days != now:
        await asyncio.to_thread(home.settings.update, {("history", "days"): days})
    return True
