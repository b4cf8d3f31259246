"""Explaining one decision from Python."""

from reportgen.commands.explain import Explanation, explain

__all__ = ["Explanation", "explain"]
