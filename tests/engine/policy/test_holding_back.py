import pytest

from popfilter.engine.policy.holding_back import HoldingBack


def proof(labels):
    caution = HoldingBack()
    for label in labels:
        caution.learn(junk=label == "s")
    return caution.extra_proof(behind_starter=True)


def test_a_junk_folder_after_the_inbox_needs_proof_that_fades():
    assert proof("h" * 30 + "s" * 30) > 1 > proof("h" * 300 + "s" * 300) > 0.2
    assert proof("h" * 3000 + "s" * 3000) < 0.1


@pytest.mark.parametrize("labels", ["hs" * 30, "s" * 30 + "h" * 30, "h" * 30 + "ss"])
def test_other_balanced_diets_need_none(labels):
    assert proof(labels) == 0
