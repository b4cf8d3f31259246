# A fully declared spec to copy. The data are synthetic, and the lender is imaginary.
title: Loan default model (synthetic demo)
release: "2.3.0"
stage: live
previous: previous         # the pack of release 2.2.0

data:
  test: {path: test.csv, source: Synthetic applicants made by `reportgen demo`. No real person is in them.}
  train: {path: train.csv, source: Synthetic applicants made by `reportgen demo`.}
  production: {path: production.csv, source: A synthetic year of decisions made by `reportgen demo`.}
  shared: {path: shared.csv, source: An extract of the synthetic applicants that is about to go to a researcher.}
  target: defaulted
  positive: 1              # the score is the chance of default
  favourable: 0            # predicting "no default" approves the loan
  id: customer_id
  time: decided_at
  words: {favourable: approved, unfavourable: refused, positive: defaulted, negative: repaid}

model:
  path: model.skops
  threshold: 0.2

protected:                 # none of these is a model input
  sex:
    names: {Female: women, Male: men}
  ethnicity:
    names: {White: White applicants, Asian: Asian applicants, Black: Black applicants}
  age:
    bins: [30, 50]
    population: {under 30: 0.22, 30 to under 50: 0.5, 50 and over: 0.28}

columns:
  income: {name: yearly income, reason: Income is low for the amount asked for}
  loan_amount: {name: the amount asked for, change: down, reason: The amount asked for is high}
  debt_to_income: {name: debt as a share of income, change: down, reason: Existing debts are high for the income}
  missed_payments: {name: missed payments, change: fixed, reason: Payments were missed in the past}
  credit_history_years: {name: years of credit history, change: fixed, reason: The credit history is short}
  job_sector: {name: job sector, change: fixed}
  postcode_area: {name: postcode area, change: fixed}
  phone_brand: {name: phone brand, change: any}
  ethnicity: {special_category: true}

checks:
  performance:
    limits: {roc_auc: {min: 0.75}}
  fairness:
    definition: demographic_parity
    rationale: >
      Past defaults partly reflect past treatment, so we do not take them as the measure of merit.
      We screen **approval rates**, and look into any gap.
  alternatives: {refit: true, max_cost: 0.03}
  baseline:
    model: {path: model-2.2.0.skops, threshold: 0.2}
  reidentification:
    quasi_identifiers: [postcode_area, age, sex, job_sector]
    sensitive: [defaulted]
  memorisation:
    outputs: {path: generated.csv, source: Rows from an imaginary generator of test data.}
  monitoring:
    period: month
    maturity_days: 90
    plan:
      - {metric: drift, max: 0.25, owner: Model risk, action: Trace the cause and decide whether to retrain.}
      - {metric: roc_auc, min: 0.72, every: quarter, owner: Credit modelling team, action: Retrain or roll back.}
      - {metric: gap_widening, max: 0.1, attribute: ethnicity, owner: Head of consumer lending, action: Open a defect.}
  oversight: {final_decision: final_decision, reviewer: reviewer, name_reviewers: true, contested: contested, upheld: upheld}
  feedback:
    decisions_shape_labels: true
    optimises: The chance of 90 days in arrears.
    real_goal: Lending that people can afford.
    safeguards: A random 2% of refusals are approved.

accepted:
  - id: data/representation_ratio/test/age=under 30
    worst: 0.55
    by: Head of credit risk
    why: Fewer young people applied in 2025; a campaign for them is planned.
    until: 2030-12-31

report: {confidentiality: Synthetic data, reference: Inventory M-0142}
explain: {decisions: {0: We can offer you this loan, 1: We cannot offer you this loan}}
anonymise: {k: 10, l: 2}

governance:
  file: declarations.yaml  # what only people can declare, in a file that legal edits
