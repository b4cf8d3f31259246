# Titanic passengers with a random forest. The file is small, so the model is tested on the rows that it learnt from,
# and the pack says so.
# Save https://hbiostat.org/data/repo/titanic3.csv in specs/data/, then:
#   python specs/prepare.py titanic
#   reportgen build specs/titanic.yaml
title: Survival on the Titanic
release: "1.0"

data:
  test: &passengers
    path: data/titanic3-deidentified.csv
    source: Compiled by Thomas Cason from Encyclopedia Titanica; hosted by the Vanderbilt University Department of Biostatistics.
  train: *passengers
  target: survived
  favourable: 1
  words: {favourable: predicted to survive, unfavourable: predicted to die, positive: survived, negative: died}

model: {path: models/titanic.skops}

protected:
  sex: {names: {female: female passengers, male: male passengers}}
  pclass: {names: {1: first-class passengers, 2: second-class passengers, 3: third-class passengers}}

columns:
  pclass: {name: ticket class, values: {1: first, 2: second, 3: third}}
  age: {change: fixed}
  sibsp: {name: siblings and spouses aboard}
  parch: {name: parents and children aboard}

checks:
  fairness: {definition: equal_opportunity}
