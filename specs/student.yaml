# Regression: the paper's baseline, which takes the second-period grade as its prediction of the final one.
# Unzip https://archive.ics.uci.edu/static/public/320/student+performance.zip, and the zip inside it, into specs/data/.
title: Final grade in Portuguese (student performance)
release: baseline

data:
  test:
    path: data/student-por.csv
    source: Paulo Cortez and Alice Silva (2008). UCI Machine Learning Repository, CC BY 4.0.
  target: G3
  task: regression
  favourable: high

model: {score: G2}

protected:
  sex: {names: {F: girls, M: boys}}
  age: {bins: [17]}

checks:
  performance:
    limits: {rmse: {max: 2}}
  fairness: {definition: error_parity}
