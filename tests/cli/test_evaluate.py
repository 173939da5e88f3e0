import pytest

from popfilter.service.reports.evaluation import one_minus_roca
from tests.support.corpus import letter


def write_index(folder, labels):
    for number, label in enumerate(labels):
        (folder / f"mail {number}").write_bytes(letter(label, number))
    (folder / "index").write_text("".join(f"{label} mail {n}\n" for n, label in enumerate(labels)))
    return folder / "index"


def test_one_minus_roca_counts_wrong_pairs_and_half_of_the_ties():
    assert one_minus_roca([0, 1, 5], [1, 9]) == pytest.approx(100 * 1.5 / 6)
    assert one_minus_roca([0], []) is None


@pytest.mark.parametrize("engine", ["margin", "graham"])
def test_the_figures_are_those_of_the_scores_file(popfilter, tmp_path, engine):
    index = write_index(tmp_path, ["ham", "spam", "work"] * 180)
    (it,) = popfilter.json("evaluate", index, "--engine", engine, "--scores", tmp_path / "scores")
    rows = [line.split("\t") for line in (tmp_path / "scores").read_text().splitlines()]
    wrong = [verdict != label.replace("ham", "inbox") for label, _, verdict in rows]
    spam, ham = ([float(r[1]) for r in rows if (r[0] == "spam") == kind] for kind in (True, False))
    assert (it["messages"], it["corrections"]) == (540, sum(wrong))
    assert it["unsure"] == sum(verdict == "unclassified" for *_, verdict in rows)
    assert it["one_minus_roca_percent"] == one_minus_roca(ham, spam) < 1
    assert (it["after_500"]["messages"], it["after_500"]["batting_average"]) == (40, "1.000/.000")
    assert not popfilter.data_dir.exists()


def test_feedback_decides_what_is_learned(popfilter, tmp_path):
    index, scores = write_index(tmp_path, ["ham"] * 20 + ["spam"] * 20), tmp_path / "scores"
    found = {}
    for feedback in ("full", "corrections", "none"):
        (it,) = popfilter.json("evaluate", index, "--feedback", feedback, "--scores", scores)
        found[feedback] = it["spam_hit"] > 0, scores.read_text()
    # No ham is corrected, so it is the mail left alone that lets spam be caught.
    assert [caught for caught, _ in found.values()] == [True, True, False]
    assert found["full"] != found["corrections"]


def test_the_starter_alone_calls_nothing_spam(popfilter, tmp_path):
    index = write_index(tmp_path, ["spam", "ham"] * 10)
    text = popfilter.run("evaluate", index, "--starter", "--feedback", "none").stdout.decode()
    assert "Batting average .000/.000" in " ".join(text.split())


@pytest.mark.parametrize(
    ("content", "said"),
    [(None, "Cannot read"), ("", "is empty"), ("\nspam\n", "Line 2"), ("ham gone", "line 1")],
)
def test_a_bad_index_gets_one_sentence(popfilter, tmp_path, content, said):
    if content is not None:
        (tmp_path / "index").write_text(content)
    assert said in popfilter.error("evaluate", tmp_path / "index")


def test_a_user_who_files_only_spam_is_served_by_the_mail_left_alone(popfilter, tmp_path):
    index = write_index(tmp_path, (["ham"] * 4 + ["spam"]) * 168)
    habit = ["evaluate", index, "--starter", "--habit", "files-spam", "--orders", "1"]
    (it,) = popfilter.json(*habit)[0]["results"]
    assert (it["spam"], it["ham"]) == (144, 576)
    assert it["hit_rate"] > 0.9 > 0.005 > it["strike_rate"]
    (tmp_path / "off.toml").write_text("[classifier]\nlearn_left_alone = false\n")
    (it,) = popfilter.json(*habit, "--config", tmp_path / "off.toml")[0]["results"]
    assert it["hit_rate"] < 0.1


def test_new_buckets_get_more_of_their_mail_with_each_correction(popfilter, tmp_path):
    index = write_index(tmp_path, ["ham"] * 120 + ["work", "club"] * 32)
    results = popfilter.json("evaluate", index, "--habit", "new-buckets")[0]["results"]
    filed = [it["others_filed"] for it in results]
    assert filed == sorted(set(filed))
    assert min(it["inbox_kept"] for it in results) > 0.9


@pytest.mark.parametrize("habit", ["casual", "new-buckets", "noisy-folders"])
def test_a_habit_says_what_mail_it_lacks(popfilter, tmp_path, habit):
    index = write_index(tmp_path, ["ham", "spam"])
    assert "This habit needs" in popfilter.error("evaluate", index, "--habit", habit)
