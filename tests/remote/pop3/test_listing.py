from hypothesis import given
from hypothesis import strategies as st

from popfilter.remote.pop3.listing import Listing

NUMBERS = st.integers(1, 120)


@given(st.lists(NUMBERS, unique=True), st.lists(NUMBERS))
def test_a_listing_in_any_order_answers_in_any_order(listed, asked):
    listing = Listing(b"".join(b"%d uid-%d\r\n" % (number, number) for number in listed))
    assert len(listing) == len(listed)
    for number in asked + listed:
        assert listing.get(number) == (b"uid-%d" % number if number in listed else None)
