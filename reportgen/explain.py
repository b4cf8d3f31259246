"""Explaining one decision from Python."""

from reportgen.commands.explain import explain
from reportgen.commands.explain.page import Explanation

__all__ = ["Explanation", "explain"]
