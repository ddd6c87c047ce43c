"""The lane generator refuses shapes that could round, which is what makes its bounds a proof."""

import pytest

from crypto.gen.lanes import avx2, double_limbs
from crypto.gen.lanes.program import Inexact


@pytest.mark.parametrize("prime, shape", [("csidh512", (11, 49)), ("sikep751", (16, 49)), ("csidh1024", (22, 49))])
def test_limbs_too_wide_for_doubles_are_refused(monkeypatch, capsys, prime, shape):
    monkeypatch.setitem(double_limbs.SHAPES, prime, shape)
    with pytest.raises(Inexact):
        avx2.main(prime)
    assert capsys.readouterr().out == ""


def test_a_radix_with_no_room_above_the_prime_is_refused(monkeypatch):
    monkeypatch.setitem(double_limbs.SHAPES, "sikep751", (16, 47))
    with pytest.raises(ValueError, match="no room"):
        avx2.main("sikep751")
