import pytest

from radio_bench.fingerprint import fingerprint

SOURCE = """
class Rule:
    share: float = 0.25

    def act(self, observation: list[float]) -> float:
        return self.share * observation[1:][0] + 2
"""


def of(source):
    names = {"__name__": "__main__"}
    exec(source, names)
    return fingerprint(names["Rule"])


@pytest.mark.parametrize(("old", "new"), [("0.25", "0.5"), ("[1:]", "[2:]"), ("+ 2", "+ 3"), ("+", "-")])
def test_an_edit_to_the_code_counts(old, new):
    assert of(SOURCE.replace(old, new)) != of(SOURCE)


@pytest.mark.parametrize(("old", "new"), [("class", "# moved down\n\nclass"), ("share: float", "share: Share")])
def test_comments_and_annotations_do_not(old, new):
    assert of(SOURCE.replace(old, new)) == of(SOURCE)
