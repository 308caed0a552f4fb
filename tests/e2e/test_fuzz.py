"""Each fuzz target takes its own corpus."""

import pytest
from harness import BUILD, SOURCE, execute


@pytest.mark.parametrize(
    "corpus", sorted(SOURCE.glob("tests/fuzz/corpus/*")), ids=lambda path: path.name
)
def test_corpus_replays(corpus):
    target = BUILD / "tests/fuzz" / corpus.name
    if not target.exists():
        pytest.skip("its plugin is not built")
    seeds = sorted(corpus.iterdir())
    assert execute(target, *seeds).stdout.endswith(f"replayed {len(seeds)}\n")
