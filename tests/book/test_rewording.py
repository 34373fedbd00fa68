"""Which edits of a chapter are carried into its frozen results."""

import json

import pytest

from evalkit.page.rewording import reworded

SOURCE = """# Title

```{python}
best = 0.03  # The best
```

The best IC is `{python} best`, or so.
It lies from `{python} best / 3` to `{python} best * 3`, and pays.
"""
SHOWN = "# Title\n\n::: {.cell}\nbest = 0.03  # The best\n:::\n\n\nThe best IC is 0.03, or so.\n"
SHOWN += "It lies from 0.01 to 0.09, and pays.\n\n"


def edited(old, new, shown=SHOWN):
    results = json.dumps({"hash": "", "result": {"markdown": shown}}).encode()
    found = reworded(results, SOURCE.encode(), SOURCE.replace(old, new).encode())
    return found and json.loads(found)["result"]["markdown"]


@pytest.mark.parametrize(
    ("old", "new"),
    [("best IC", r"top \1 IC"), ("or so.", "or so.\n\n## More\n\nYes."), ("pays.", "pays €1.")],
)
def test_words_are_replaced_and_results_stay(old, new):
    assert edited(old, new) == SHOWN.replace(old, new)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("0.03", "0.04"),
        ("best * 3", "best * 4"),
        ("or so", "or `{python} 1`"),
        ("or so", "or `{r} 1`"),
        ("pays.", "pays.\n\n{{< include _more.qmd >}}"),
        ("pays.", "pays.\n\n```{mermaid}\ngraph\n```"),
        ("pays.", "pays.\n\n---\nexecute: {echo: false}\n---"),
        ("# Title", "# Other"),
        ("IC is ", "IC is"),
    ],
)
def test_any_other_edit_is_left_to_be_executed(old, new):
    assert edited(old, new) is None


def test_words_that_a_result_also_shows_are_not_replaced():
    assert edited("best IC", "top IC", SHOWN + "The best IC is printed") is None


def test_damaged_results_are_left_to_be_executed():
    assert (
        reworded(b"<<<<<<< HEAD", SOURCE.encode(), SOURCE.replace("pays", "earns").encode()) is None
    )
