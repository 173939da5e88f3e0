import pytest
from hypothesis import given
from hypothesis import strategies as st

from popfilter import pop3
from tests.support.invariants import check_reader, split
from tests.support.pop3_server import stuffed, top

WIRE = st.lists(st.sampled_from([b"\r\n", b"\r", b"\n", b".", b"\r\n.\r\n", b"a", b"\0"])).map(
    b"".join
)
SIZES = st.lists(st.integers(1, 9), min_size=1)


@given(WIRE, SIZES)
def test_any_stream_reads_the_same_whole_and_in_pieces(stream, sizes):
    check_reader(stream, sizes)


@given(WIRE)
def test_unstuffing_undoes_stuffing(start):
    assert pop3.unstuff(stuffed(start + b"\r\n")[:-3]) == start + b"\r\n"


@given(WIRE)
def test_the_unstuffed_size_is_that_of_the_unstuffed_data(data):
    assert pop3.unstuffed_size(data) == len(pop3.unstuff(data))


@given(WIRE, SIZES, st.integers(0, 5))
def test_top_keeps_the_header_and_so_many_lines(message, sizes, lines):
    trim = pop3.Top(lines)
    assert b"".join(map(trim.feed, split(message, sizes))) == top(message, lines)


def test_a_line_may_fill_the_limit_but_not_pass_it():
    reader = pop3.Reader(8)
    reader.feed(b"123456\r\n1234567\r\n")
    assert reader.line() == b"123456"
    with pytest.raises(pop3.ProtocolError):
        reader.line()


def test_a_command_is_sent_on_in_one_spelling():
    assert str(pop3.parse_command(*pop3.split_command(b"top  007 \t0 "))) == "TOP 7 0"


def test_a_password_keeps_its_spaces():
    assert pop3.split_command(b"pass  two words ") == ("PASS", b" two words ")
