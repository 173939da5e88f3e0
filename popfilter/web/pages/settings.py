"""The status panel and the settings."""

import asyncio

import msgspec
from msgspec import Struct

from popfilter.config import EngineName, Probability
from popfilter.models import PopfilterError
from popfilter.service.accounts import account_list, status
from popfilter.service.admin import autostart
from popfilter.web.context import Id, PageContext, Response


class Cutoffs(Struct, kw_only=True):
    ham_cutoff: Probability
    spam_cutoff: Probability

    def check(self) -> None:
        if self.ham_cutoff > self.spam_cutoff:
            raise PopfilterError("The cut-off for good mail must not be above the one for junk.")


class Edited(Cutoffs, kw_only=True):
    engine: EngineName
    days: int
    enabled: bool = False
    starter: bool = False


class Switch(Struct):
    on: bool = False


class One(Struct):
    id: Id


async def show(context: PageContext) -> Response:
    await context.services.deliveries.refresh()  # the file may have been edited by hand
    return await context.page(
        "settings.html",
        config=context.settings.current,
        accounts=await account_list.read(context.home),
        autostart=await starts_at_login(context),
    )


async def save(context: PageContext) -> Response:
    await _save(context, await context.form(Edited))
    return await context.done("Saved.")


async def move_cutoffs(context: PageContext) -> Response:
    await _save(context, await context.form(Cutoffs))
    return await context.done("Saved the cut-offs. They apply to new mail.", "/dashboard")


async def _save(context: PageContext, form: Cutoffs) -> None:
    """Only what differs is written, so that the rest goes on following the defaults."""
    form.check()
    context.settings.refresh()
    changes: dict[tuple[str, ...], object] = {}
    for name, value in msgspec.structs.asdict(form).items():
        section = "history" if name == "days" else "classifier"
        if value != getattr(getattr(context.settings.current, section), name):
            changes[section, name] = value
    if changes:
        await context.site.save_settings(changes)


async def starts_at_login(context: PageContext) -> bool | None:
    """None where it is not on offer."""
    return None if context.site.sample else await asyncio.to_thread(autostart.is_enabled)


async def set_autostart(context: PageContext) -> Response:
    if context.site.sample:
        raise PopfilterError("The demo cannot start at login; run `popfilter serve` for that.")
    if (await context.form(Switch)).on:
        return await context.done(await asyncio.to_thread(autostart.enable, context.settings))
    return await context.done(await asyncio.to_thread(autostart.disable))


async def dismiss(context: PageContext) -> Response:
    await status.dismiss(context.home, (await context.form(One)).id)
    return await context.done()
