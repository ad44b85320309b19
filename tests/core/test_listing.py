import pytest

from readyhook import listing


@pytest.mark.parametrize(
    ("names", "expected"),
    [("", ""), ("a", "a"), ("ab", "a and b"), ("abc", "a, b and c"), ("abcde", "a, b, c and 2 more")],
)
def test_names_are_listed_as_in_a_sentence(names, expected):
    assert listing.listed(iter(names), 3) == expected


def test_the_items_that_are_left_out_are_counted():
    assert listing.first_of("ab", 2) == ["a", "b"]
    assert listing.first_of("abc", 2) == ["a", "b", "and 1 more"]
