import pytest
from hypothesis import given
from hypothesis import strategies as st

from popfilter.mail.extract import extract
from popfilter.mail.prefix import BODY_BYTES, BODY_LINES, HEADER_BYTES, MAX_PREFIX, cut_prefix

lines = st.tuples(st.sampled_from([0, 1, 70, 900, 5000, 70_000]), st.sampled_from([1, 3, 499, 501]))


def block(runs, start, newline):
    return b"".join(
        (start + b"x" * size + newline) * min(n, 300_000 // (size + 1)) for size, n in runs
    )


@given(
    st.lists(lines, max_size=2),
    st.lists(lines, max_size=3),
    st.sampled_from([b"\n", b"\r\n"]),
    st.floats(0, 1),
)
def test_the_prefix_is_the_same_however_much_has_come(header, body, newline, arrived):
    head = block(header, b"A: ", newline) + newline
    message = head + block(body, b"", newline)
    prefix = cut_prefix(message, whole=True)
    top = head + b"".join(message[len(head) :].splitlines(keepends=True)[:BODY_LINES])
    assert message.startswith(prefix)
    assert cut_prefix(message[: int(len(message) * arrived)], whole=False) in (None, prefix)
    assert cut_prefix(top, whole=True) == cut_prefix(prefix, whole=True) == prefix
    if len(message) >= MAX_PREFIX:
        assert cut_prefix(message[:MAX_PREFIX], whole=False) == prefix
    assert extract(prefix) == extract(message) == extract(message.replace(b"\r", b""))


@pytest.mark.parametrize(
    ("message", "size"),
    [
        (b"A: b\n\n" + b"x\n" * 99_999, 6 + 2 * BODY_LINES),
        (b"A: b\n\n" + (b"x" * 499 + b"\n") * 4000, 6 + BODY_BYTES // 500 * 500),
        (b"A: b\n\n" + b"x" * 10**6, 6 + BODY_BYTES),
        (b"A: bcdefg\n" * 10**5, HEADER_BYTES),
    ],
    ids=["lines", "bytes", "one line", "header"],
)
def test_each_limit(message, size):
    assert len(cut_prefix(message, whole=False)) == size


def test_a_short_start_needs_more():
    assert cut_prefix(b"A: b\r\n\r\nc\r\n", whole=False) is None
