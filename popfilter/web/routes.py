"""Every address that the UI answers. Only a POST changes mail, training or settings."""

from popfilter.web.context import Page
from popfilter.web.pages import (
    accounts,
    buckets,
    cutoffs,
    dashboard,
    entry,
    filing,
    guide,
    history,
    magnets,
    message,
    review,
    settings,
    training,
)

Route = tuple[str, str, Page]

# These need no sign-in.
OPEN_ROUTES: list[Route] = [
    ("GET", "/sign-in", entry.sign_in),
    ("GET", "/static/{name}", entry.static),
]

ROUTES: list[Route] = [
    ("GET", "/", entry.home),
    ("POST", "/sign-out", entry.sign_out),
    ("GET", "/review", review.show),
    ("GET", "/history", history.show),
    ("GET", "/jump_to_message", message.show),
    ("POST", "/file", filing.file),
    ("POST", "/confirm", filing.confirm),
    ("POST", "/undo", filing.undo),
    ("GET", "/dashboard", dashboard.show),
    ("POST", "/dashboard/reset", dashboard.reset),
    ("POST", "/dashboard/compare", dashboard.compare),
    ("GET", "/buckets", buckets.show),
    ("POST", "/buckets/create", buckets.create),
    ("GET", "/bucket", buckets.show_one),
    ("POST", "/bucket/save", buckets.save),
    ("POST", "/bucket/merge", buckets.merge),
    ("POST", "/bucket/empty", buckets.empty),
    ("POST", "/bucket/delete", buckets.delete),
    ("GET", "/magnets", magnets.show),
    ("POST", "/magnets/save", magnets.save),
    ("POST", "/magnets/delete", magnets.delete),
    ("GET", "/training", training.show),
    ("POST", "/training/upload", training.upload),
    ("POST", "/training/erase", training.erase),
    ("POST", "/training/afresh", training.start_afresh),
    ("GET", "/settings", settings.show),
    ("POST", "/settings/save", settings.save),
    ("GET", "/settings/history", settings.ask_about_days),
    ("POST", "/settings/history", settings.save_days),
    ("GET", "/cutoffs", cutoffs.show),
    ("POST", "/settings/cutoffs", cutoffs.save),
    ("POST", "/settings/autostart", settings.set_autostart),
    ("POST", "/notices/dismiss", settings.dismiss),
    ("GET", "/setup", guide.begin),
    ("GET", "/setup/client", guide.client),
    ("POST", "/setup/client", guide.finish_oauth),
    ("GET", "/setup/oauth", guide.oauth),
    ("POST", "/setup/oauth/begin", guide.begin_oauth),
    ("GET", "/account", accounts.show),
    ("POST", "/account", accounts.save),
    ("POST", "/account/remove", accounts.remove),
    ("POST", "/account/acknowledge", accounts.acknowledge),
    ("*", "/{anything:.*}", entry.not_found),
]
