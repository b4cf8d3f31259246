# A fully declared spec to copy. The data are synthetic, and the lender is imaginary.
title: Loan default model (synthetic demo)
release: "2.3.0"
stage: live

data:
  test: {path: test.csv, source: Synthetic applicants made by `reportgen demo`. No real person is in them.}
  train: {path: train.csv, source: Synthetic applicants made by `reportgen demo`.}
  production: {path: production.csv, source: A synthetic year of decisions made by `reportgen demo`.}
  target: defaulted
  positive: 1              # the score is the chance of default
  favourable: 0            # predicting "no default" approves the loan
  id: customer_id
  time: decided_at
  words: {favourable: approved, positive: defaulted, negative: repaid}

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

accepted:
  - id: data/representation_ratio/test/age=under 30
    worst: 0.55
    by: Head of credit risk
    why: Fewer young people applied in 2025; a campaign for them is planned.
    until: 2030-12-31

governance:
  owner: Head of consumer lending
  developer: Credit modelling team
  licence: Internal use only.
  purpose: Estimate the chance that a personal loan defaults, to decide applications.
  users: Underwriters in the consumer lending team.
  out_of_scope: Pricing, collections, business loans, and any use outside the UK and the EU.
  decision: Whether a personal loan is approved or refused.
  harm: Someone refused wrongly loses access to credit. Someone approved wrongly takes on a debt that they cannot repay.
  label_meaning: >
    A stand-in. We want to know whether a person can afford the loan; the label records 90 days in arrears,
    which also depends on how collections treated them.
  lawful_basis: Steps towards a contract, at the applicant's request.
  minimisation: Each input was reviewed for need. Sex, ethnicity and age are held only to test for bias.
  affected_groups: Applicants of either sex, of every ethnicity, and the young, who have short credit histories.
  data_choice: The test table is every application decided in the year after the training data end.
  ethical_considerations: Postcode area may stand in for ethnicity. Its removal is under review.
  caveats: The model has not been tested through a recession.
  explanation_route: Each refusal letter gives the main reasons, from `reportgen explain`.
  dpia: Reference DPIA-014, signed by the data protection officer.
  monitoring_plan: Model risk reviews drift and approval rates monthly, and opens a defect when a limit is broken.
  defect_policy: Drift or a widening gap is logged as a defect and fixed, or accepted in writing, within 30 days.
  contest_route: By phone or letter within 60 days. An underwriter who did not make the decision looks at it afresh.
  contest_review: Model risk reads all upheld contests each quarter.
  rollback: The previous release stays in the model registry and can be restored within an hour.
  approvers: [Head of consumer lending, Model risk, Data protection officer]
