import pytest
from msgspec.structs import replace

from popfilter.service.reports import history
from popfilter.store import attachments
from tests.support.letters import deliver, mail


async def hits(services, typed):
    return (await history.find(services.home, history.Filter(text=typed), 10))[1]


@pytest.mark.parametrize(
    ("typed", "written", "unlike"),
    [
        ("ΑΘΗΝΑ", "Αθήνα", "Σπάρτη"),
        ("οδος", "ΟΔΌΣ", "οδοί"),
        ("елка", "Ёлка", "белка"),
        ("احمد", "أَحْمَد", "محمد"),
        ("שלום", "שָׁלוֹם", "חלום"),
        ("lodz", "Łódź", "Lotz"),
        ("strasse tromso", "Straße Tromsø", "Straße"),
        ("istanbul isik", "İstanbul ışık", "Ankara"),
        ("서울", "서울에서", "울산에서"),
        ("がっこう", "がっこうへ", "かっこう"),
        ("काम", "काम", "कीमा"),
        ("voucher", "vou\u200bcher", "vouch"),
    ],
)
async def test_search_finds_what_a_speaker_expects(services, typed, written, unlike):
    await deliver(services, [mail(body=unlike)])
    assert await hits(services, typed) == 0
    await deliver(services, [mail(body=written)])
    assert await hits(services, typed) == 1


async def test_attachments_are_found_by_name_even_if_they_were_listed_later(services):
    message = mail(extra='Content-Type: application/pdf; name="Mietvertrag_2026.pdf"\n')
    (delivery,) = await deliver(services, [message])
    assert (await hits(services, "mietvertrag"), await hits(services, "grundriss")) == (1, 0)
    async with services.home.database.writing() as sql:
        await attachments.complete(
            sql, [replace(delivery, attachments=("image/png Grundriß.png",))]
        )
    assert (await hits(services, "mietvertrag"), await hits(services, "grundriss")) == (1, 1)
