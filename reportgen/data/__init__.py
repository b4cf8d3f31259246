"""The inputs of a check: datasets, people, groups, the task, and all coding and binning of a column."""

from reportgen.data.dataset import Dataset
from reportgen.data.features import Coded, Feature
from reportgen.data.groups import Attribute, Cells, Group
from reportgen.data.inputs import Inputs
from reportgen.data.periods import Timeline
from reportgen.data.predictor import Prediction, Predictor
from reportgen.data.task import Cut, Task

__all__ = [
    "Attribute",
    "Cells",
    "Coded",
    "Cut",
    "Dataset",
    "Feature",
    "Group",
    "Inputs",
    "Prediction",
    "Predictor",
    "Task",
    "Timeline",
]
