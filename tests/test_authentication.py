import pytest

from popfilter.authentication import Outcome, authentication
from popfilter.domains import aligned

SENDER = "Shop <news@shop.example>"
GMAIL = """Received: by 2002:a05:7300:1 with SMTP id a1; Mon, 4 May 2026 01:00:00 -0700
Received: from out.esp.example (out.esp.example. [203.0.113.5]) by mx.google.com with ESMTPS id b
Authentication-Results: mx.google.com; %s
"""
MICROSOFT = """Received: from A.prod.outlook.com (2603:10a6::1) by B.prod.outlook.com with HTTPS
Authentication-Results: %s
Received: from out.esp.example (203.0.113.5) by C.mail.protection.outlook.com (10.1.1.1)
"""
FASTMAIL = """Received: from mx3 ([10.202.2.202]) by compute1.internal (LMTPProxy)
Authentication-Results: phl-mx-03.messagingengine.com; x-csa=none; x-ptr=pass smtp.helo=a.example
Authentication-Results: phl-mx-03.messagingengine.com; arc=none (no signatures found)
Authentication-Results: phl-mx-03.messagingengine.com; %s
Received: from out.esp.example (out.esp.example [203.0.113.5]) by phl-mx-03.messagingengine.com
"""
ICLOUD = """Received: from out.esp.example ([203.0.113.5]) by p00-icloudmta-smtpin-us-1 (Postfix)
Authentication-Results: bimi.icloud.com; bimi=skipped reason="insufficient dmarc"
X-ARC-Info: policy=fail; arc=none
Authentication-Results: dmarc.icloud.com; %s
"""
SILENT = "Received: from evil.example (evil.example [198.51.100.7]) by mx.small.example\n"
PASS = "dmarc=pass (p=NONE; sp=NONE) header.from=shop.example"


def outcome(header, sender=SENDER):
    return authentication(header.encode(), sender).outcome


@pytest.mark.parametrize("provider", [GMAIL, MICROSOFT, FASTMAIL, ICLOUD])
@pytest.mark.parametrize(
    ("results", "expected"),
    [
        (PASS, Outcome.PASSED),
        ("dkim=pass header.d=shop.example;dmarc=fail header.from=shop.example", Outcome.FAILED),
        ("dkim=pass header.i=@mail.shop.example; dmarc=none", Outcome.PASSED),
        ("spf=pass smtp.mailfrom=b@shop.example; dmarc=bestguesspass", Outcome.PASSED),
        ("spf=softfail smtp.mailfrom=shop.example; dkim=none", Outcome.FAILED),
        ("spf=pass smtp.mailfrom=esp.example; dkim=pass header.d=esp.example", Outcome.UNKNOWN),
        ("dmarc=pass header.from=other.example", Outcome.UNKNOWN),
        ('spf=none (of x; dmarc=pass) smtp.mailfrom="; dmarc=pass "@e.example', Outcome.UNKNOWN),
    ],
)
def test_each_providers_form_is_read(provider, results, expected):
    assert outcome(provider % results) == expected


@pytest.mark.parametrize(
    "above",
    [SILENT, GMAIL % "spf=none", MICROSOFT % "spf=none", FASTMAIL % "spf=none"],
)
@pytest.mark.parametrize("name", ["mx.google.com;", "phl-mx-03.messagingengine.com;", ""])
def test_a_senders_own_field_counts_for_nothing(above, name):
    assert outcome(f"{above}Authentication-Results: {name} {PASS}\n") == Outcome.UNKNOWN


def test_a_second_from_field_proves_nothing():
    assert outcome(GMAIL % PASS + f"From: {SENDER}\nFrom: a@e.example\n") == Outcome.UNKNOWN


def test_the_signing_and_return_domains_are_given():
    results = (
        "dkim=pass header.d=Shop.example; dkim=fail header.d=old.example;"
        'dkim=pass header.i=@esp.example; spf=pass smtp.mailfrom="a=b@bounce.esp.example"'
    )
    found = authentication((GMAIL % results).encode(), SENDER)
    assert found.signing_domains == ("shop.example", "esp.example")
    assert (found.from_domain, found.return_domain) == ("shop.example", "bounce.esp.example")


def test_a_public_suffix_is_no_common_owner():
    assert aligned("news.shop.co.uk", "shop.co.uk")
    assert not aligned("shop.co.uk", "other.co.uk")
    assert not aligned("", "")
