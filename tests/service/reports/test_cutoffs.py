from popfilter.models import Reason
from popfilter.service.reports import cutoffs
from tests.support.letters import SPAM, deliver, ham, mail, spam, teach, teach_both


async def test_the_preview_promises_no_junk_verdict_for_mail_that_is_held_back(services):
    await teach(services.home, SPAM, [spam(1)])
    (held,) = await deliver(services, [mail("Free cash prize", "Click here for your free money")])
    assert (held.verdict.bucket, held.verdict.reason) == (None, Reason.UNTRAINED)
    assert [it.total for it in await cutoffs.effects(services.home, (0.01, 0.02))] == [0, 0]


async def test_the_preview_says_what_delivery_would_do(services):
    await teach_both(services.home)
    blends = [mail(f"Note {n}", "cash pills " * n + "garden lunch notes") for n in range(3)]
    delivered = await deliver(services, [ham(1), *blends, spam(1), spam(1000)])
    tried = {("classifier", "ham_cutoff"): 0.0, ("classifier", "spam_cutoff"): 1.0}
    effects = await cutoffs.effects(services.home, (0.0, 1.0))
    promised = {shift.message.id for effect in effects for shift in effect.shifts}

    services.home.settings.update(tried)
    await services.classifier.refresh()
    again = services.classifier.judge.verdicts([it.extract for it in delivered])
    pairs = zip(delivered, again, strict=True)
    assert promised == {it.id for it, verdict in pairs if verdict.bucket != it.verdict.bucket}
    assert promised
    assert delivered[-1].id not in promised  # it follows an example, whatever the cut-offs
