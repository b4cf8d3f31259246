"""Build the spec in the current folder through the Python interface, and print each step's seconds as JSON."""

import json
import tempfile
import time
from collections import Counter
from itertools import pairwise

if __name__ == "__main__":
    marks = [("Importing", time.perf_counter())]
    import reportgen

    with tempfile.TemporaryDirectory() as out:
        reportgen.build(
            "spec.yaml", trust=True, out=out, progress=lambda step: marks.append((step, time.perf_counter()))
        )
    marks.append(("", time.perf_counter()))
    seconds = Counter()
    for (step, start), (_, end) in pairwise(marks):
        seconds[step.removeprefix("Checking: ")] += end - start
    print(json.dumps(seconds))
