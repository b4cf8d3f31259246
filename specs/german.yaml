# German credit: past lending ratings audited as decisions, with no model and no outcomes.
# Unzip https://archive.ics.uci.edu/static/public/144/statlog+german+credit+data.zip into specs/data/.
title: Credit ratings (German credit)
release: "1994"

data:
  test:
    path: data/german.data
    delimiter: space
    columns: [account, months, history, purpose, amount, savings, employment, instalment_rate, sex, guarantors,
              residence, property, age, other_plans, housing, credits, job, dependants, telephone, foreign_worker, rating]
    recode:
      rating: {1: good, 2: bad}
      # The codebook's reading of this field is disputed, so the results by sex show the arithmetic only.
      sex: {A91: male, A92: female, A93: male, A94: male, A95: female}
    source: Hans Hofmann (1994), Statlog (German Credit Data). UCI Machine Learning Repository, CC BY 4.0.
  favourable: good
  words: {favourable: rated good, unfavourable: rated bad}

model:
  decision: rating

protected:
  age: {bins: [26]}
  sex: {names: {female: women, male: men}}

checks:
  fairness: {definition: demographic_parity}
