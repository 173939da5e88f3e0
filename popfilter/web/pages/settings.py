"""The status panel and the settings."""

import asyncio
from typing import Annotated

from msgspec import Meta, Struct

from popfilter.config import EngineName
from popfilter.models import PopfilterError
from popfilter.service.accounts import account_list
from popfilter.service.admin import autostart, preferences, upkeep
from popfilter.web.context import Id, PageContext, Response
from popfilter.web.templating import link


class Classifying(Struct):
    engine: EngineName
    enabled: bool = False
    starter: bool = False
    learn_left_alone: bool = False


class Keeping(Struct):
    days: Annotated[int, Meta(ge=0, le=36500)]
    may_erase: int | None = None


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
    changed = context.changed(await context.form(Classifying))
    await preferences.change_classifier(context.home, changed)
    return await context.done("Saved." if changed else "Nothing was changed.")


async def save_days(context: PageContext) -> Response:
    form = await context.form(Keeping)
    if "days" not in context.changed(form):
        return await context.done("Nothing was changed.", "/settings")
    if await preferences.change_history_days(context.home, form.days, may_erase=form.may_erase):
        return await context.done("Saved.", "/settings")
    return context.redirect(link("/settings/history", days=form.days))


async def ask_about_days(context: PageContext) -> Response:
    days = context.query(Keeping).days
    if days >= context.settings.current.history.days:
        return context.redirect("/settings")
    erased = await upkeep.would_purge(context.home, days)
    return await context.page("shorten_history.html", days=days, erased=erased)


async def starts_at_login(context: PageContext) -> bool | None:
    """None where it is not on offer."""
    return None if context.site.sample else await asyncio.to_thread(autostart.is_enabled)


async def set_autostart(context: PageContext) -> Response:
    if context.site.sample:
        raise PopfilterError("The demo cannot start at login; only the real daemon can.")
    if (await context.form(Switch)).on:
        return await context.done(await asyncio.to_thread(autostart.enable, context.settings))
    return await context.done(await asyncio.to_thread(autostart.disable))


async def dismiss(context: PageContext) -> Response:
    await context.services.dismiss((await context.form(One)).id)
    return await context.done()
