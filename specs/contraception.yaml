# Three classes, none of them favourable, predicted by a plain Python function.
# Save https://archive.ics.uci.edu/ml/machine-learning-databases/cmc/cmc.data in specs/data/, then:
#   reportgen build specs/contraception.yaml --trust
title: Contraceptive method choice
release: rule of thumb

data:
  test:
    path: data/cmc.data
    columns: [age, education, husband_education, children, religion, working, husband_occupation, living_standard,
              media_exposure, method]
    recode:
      religion: {1: Islam, 0: other}
      method: {1: none, 2: long-term, 3: short-term}
    source: Tjen-Sien Lim, from the 1987 National Indonesia Contraceptive Prevalence Survey. UCI Machine Learning Repository, CC BY 4.0.
  target: method

model:
  call: contraception_rule:predict
  features: [age, education, children]

protected:
  religion: {}
  age: {bins: [30, 40]}

columns:
  religion: {special_category: true}
  method: {special_category: true}

checks:
  fairness: {definition: accuracy_parity}
