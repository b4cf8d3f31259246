# COMPAS risk scores: a vendor's model, audited from its score column alone.
# Save https://raw.githubusercontent.com/propublica/compas-analysis/master/compas-scores-two-years.csv in specs/data/, then:
#   python specs/prepare.py compas      (copies the columns that name nobody)
#   reportgen build specs/compas.yaml
title: COMPAS risk of reoffending
release: Broward County

data:
  test:
    path: data/compas-two-years-deidentified.csv
    source: Julia Angwin, Jeff Larson, Surya Mattu and Lauren Kirchner, *Machine Bias*, ProPublica (2016).
  target: two_year_recid
  positive: 1
  favourable: 0              # the positive class is the harmful one
  words: {favourable: rated low risk, unfavourable: rated higher risk, positive: reoffended, negative: did not reoffend}

model:
  score: decile_score        # a rank from 1 to 10, not a probability
  threshold: 5

protected:
  race:
    reference: Caucasian
    names: {African-American: African-American defendants, Caucasian: Caucasian defendants, Hispanic: Hispanic defendants}
  sex: {reference: Male, names: {Female: women, Male: men}}
  age_cat:
    reference: 25 - 45
    names: {Less than 25: people under 25, 25 - 45: people aged 25 to 45, Greater than 45: people over 45}

checks:
  fairness:
    definition: equalised_odds
    rationale: Both errors do harm. Being wrongly rated high risk can cost a person their liberty.
  reidentification:
    quasi_identifiers: [age, sex, race]
    sensitive: [two_year_recid]

accepted:
  - id: data/predictive_power/test/feature:is_recid
    worst: 1
    by: Analyst
    why: The column is another record of the outcome, gathered after the scores were given.
    until: 2035-12-31

governance:
  purpose: Rate a defendant's risk of reoffending within two years.
  label_meaning: A stand-in. The label records a new charge, which depends on policing as well as on conduct.
