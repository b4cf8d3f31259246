"""A quick, seeded pass over `benchmarks/harms.py`: whole default packs, each with one planted harm or none."""

import importlib
import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parents[1] / "benchmarks"))
harms = importlib.import_module("harms")


@pytest.mark.parametrize(("seed", "name"), list(enumerate(harms.HARMS)), ids=lambda each: str(each)[:40])
def test_a_planted_harm_holds_the_release_and_page_one_says_why(seed, name):
    is_held, is_named, page = harms.try_harm(name, seed, is_quick=True)
    assert is_held and is_named, page


@pytest.mark.parametrize(("seed", "people"), [(1, 300), (2, 300), (3, 1_500), (4, 14_000), (5, 14_000)])
def test_a_sound_model_raises_nothing_and_passes_once_its_groups_are_large(seed, people):
    passes, untrue, page = harms.try_sound(seed, people)
    assert untrue == [], page
    assert passes or people < 14_000, page
