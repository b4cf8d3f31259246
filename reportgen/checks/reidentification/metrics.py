"""What the re-identification check measures. A class is the people who share every quasi-identifier."""

from reportgen.results import Metric, Unit, Worse


def _headcount(title: str, unit: Unit, meaning: str, worse: Worse = "higher") -> Metric:
    return Metric(title, unit, meaning, worse, headcount=True)


METRICS = {
    "k": _headcount(
        "k-anonymity", "count", "The fewest people who look alike on the columns that an outsider could know.", "lower"
    ),
    "l": _headcount(
        "l-diversity", "count", "The fewest different sensitive values among any set of look-alikes.", "lower"
    ),
    "t": _headcount(
        "t-closeness",
        "number",
        "How far the sensitive values of a set of look-alikes can lie from everybody's: 0 is not at all, 1 is wholly.",
    ),
    "unique_count": _headcount("Number of unique people", "count", "People who have no look-alike in the table."),
    "unique_share": _headcount("Share of unique people", "share", "The share of people who have no look-alike."),
    "classes": _headcount("Sets of look-alikes", "count", "The different combinations that occur in the table."),
    "class_size_share": _headcount("Share by size of set", "share", "The share of people in sets of a given size."),
    "average_risk": _headcount(
        "Average risk", "share", "The chance of picking the right record for a person known to be in the table."
    ),
    "worst_risk": _headcount("Worst risk", "share", "That chance for the most exposed person: one in k."),
    "at_risk_share": _headcount(
        "Share in small sets", "share", "The share of people in sets of look-alikes smaller than the target."
    ),
    "disclosed_count": _headcount(
        "Number of people disclosed", "count", "People in a set of look-alikes that has only one sensitive value."
    ),
    "top_share": Metric(
        "Commonest value's share",
        "share",
        "In the least varied set of look-alikes that is large enough to describe, the share with one sensitive value.",
        additive=False,
    ),
    "information_loss": _headcount(
        "Information lost", "share", "The share of each quasi-identifier's detail (entropy) that is lost, on average."
    ),
}
