"""No page of the manual has an example that the tests leave out without saying why."""

from pathlib import Path

import pytest
from support.manual import blocks_of, run_page
from support.reference import ROOT

PAGES = sorted(
    str(path.relative_to(ROOT)) for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]
)
TESTS = "".join(path.read_text() for path in Path(__file__).parent.glob("test_*.py"))


@pytest.mark.parametrize("page", PAGES)
def test_a_page_with_examples_is_run(page):
    has_examples = any(not block.excuse for block in blocks_of(page))
    assert not has_examples or f'run_page("{page}"' in TESTS


@pytest.mark.parametrize(
    "text",
    [
        "```python\nprint(1)\n```\n```text\n2\n```\n",
        "```sh\nfalse | cat\n```\n",
        "1. In a list:\n\n    ```python\n    assert False\n    ```\n",
        "```json\n{}\n```\n",
    ],
)
def test_a_wrong_example_fails(text, tmp_path):
    (tmp_path / "page.md").write_text(text)
    with pytest.raises(AssertionError):
        run_page(tmp_path / "page.md")
