# UCI Adult with an XGBoost pipeline.
# Unzip https://archive.ics.uci.edu/static/public/2/adult.zip into specs/data/, then:
#   python specs/prepare.py adult
#   reportgen build specs/adult.yaml --trust
title: Income screening (UCI Adult)
release: "1.0"

data:
  train:
    path: data/adult.data
    columns: &columns [age, workclass, fnlwgt, education, education_num, marital_status, occupation, relationship,
                       race, sex, capital_gain, capital_loss, hours_per_week, native_country, income]
    missing: ["?"]
    source: &credit Barry Becker and Ronny Kohavi (1996), from 1994 US census records. UCI Machine Learning Repository, CC BY 4.0.
  test:
    path: data/adult.test
    columns: *columns
    comment: "|"
    missing: ["?"]
    recode: {income: {">50K.": ">50K", "<=50K.": "<=50K"}}
    source: *credit
  target: income
  positive: ">50K"
  favourable: ">50K"
  words: {favourable: predicted to be high earners, unfavourable: predicted to be low earners, positive: earned over $50K, negative: earned $50K or less}

model:
  path: models/adult.joblib
  classes: ["<=50K", ">50K"]   # XGBoost knows its classes only as 0 and 1

protected:
  sex: {names: {Female: women, Male: men}}
  race: {reference: White}
  age: {bins: [25, 40, 60]}

checks:
  performance:
    limits: {roc_auc: {min: 0.85}}
  fairness:
    definition: demographic_parity
    rationale: Recorded incomes reflect unequal opportunity, so selection rates are screened without regard to them.
  reidentification:
    quasi_identifiers: [age, sex, race, marital_status, native_country]
    sensitive: [income]

governance:
  purpose: A teaching example that predicts whether a person's income is over $50,000.
  out_of_scope: Any decision about a real person.
