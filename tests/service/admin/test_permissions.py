import pytest

from popfilter.service.admin.permissions import lets_others_in

ANN, BOB = "S-1-5-21-1-2-3-1001", "S-1-5-21-1-2-3-1002"
HOME = f"O:SYD:P(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)(A;OICI;FA;;;{ANN})"


@pytest.mark.parametrize(
    ("descriptor", "shared"),
    [
        (HOME, False),
        (f"O:{ANN}D:P(A;OICI;FA;;;SY)(A;OICI;FA;;;OW)(D;;FA;;;WD)", False),
        (HOME + "(A;OICIID;0x1200a9;;;BU)", True),
        (HOME + f"(A;;FR;;;{BOB})", True),
        ("O:WDD:NO_ACCESS_CONTROL", True),
    ],
)
def test_a_windows_folder_is_private_if_only_its_user_and_the_system_may_open_it(
    descriptor, shared
):
    assert lets_others_in(descriptor, HOME) == shared
