# Multiclass from columns: grades cut into five levels. The data are as for student.yaml.
title: Final level in mathematics (student performance)
release: baseline

data:
  test:
    path: data/student-mat.csv
    bands:
      level: {column: G3, edges: &edges [10, 12, 14, 16], labels: &levels [fail, sufficient, satisfactory, good, excellent]}
      predicted: {column: G2, edges: *edges, labels: *levels}
    source: Paulo Cortez and Alice Silva (2008). UCI Machine Learning Repository, CC BY 4.0.
  target: level
  favourable: [sufficient, satisfactory, good, excellent]
  words: {favourable: predicted to pass, unfavourable: predicted to fail}

model: {decision: predicted, features: [G2]}

protected:
  sex: {names: {F: girls, M: boys}}

checks:
  fairness: {definition: demographic_parity}
