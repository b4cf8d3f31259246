# The declarations of an imaginary lender in the EU. `reportgen questions spec.yaml` adds any that are missing.
frameworks: [dpia, eu_ai_act]

owner: Head of consumer lending
developer: Credit modelling team
licence: Internal use only.
purpose: Estimate the chance that a personal loan defaults, to decide applications.
users: Underwriters in the consumer lending team.
out_of_scope: Pricing, collections, business loans, and any use outside the EU.
decision: Whether a personal loan is approved or refused.
harm: Someone refused wrongly loses access to credit. Someone approved wrongly takes on a debt that they cannot repay.
label_meaning: >
  A stand-in. We want to know whether a person can afford the loan; the label records 90 days in arrears,
  which also depends on how collections treated them.
lawful_basis: >
  Scoring an application is a step towards a contract, at the applicant’s request. Training and testing on past
  applications rest on legitimate interests.
minimisation: >
  Income, debts, credit history and employment bear on repayment. Job sector and phone brand add nothing, and postcode
  area stands in for ethnicity, so all three will be removed. Sex, ethnicity and age are held only to test for bias.
affected_groups: Applicants of either sex, of every ethnicity, and the young, who have short credit histories.
data_choice: The test table is every application decided in the year after the training data end.
ethical_considerations: Postcode area stands in for ethnicity, and will be removed from the next release.
caveats: The model has not been tested through a recession.
explanation_route: Each refusal letter gives the applicant’s own main reasons, from `reportgen explain`.
reidentification: Tables are pseudonymised and treated as personal data. An extract leaves only once it passes this pack’s check.
monitoring_plan: Model risk reviews drift and approval rates monthly, and opens a defect when a limit is broken.
group_monitoring: Approval and error rates by sex, ethnicity and age are part of the monthly review.
defect_policy: Drift or a widening gap is logged as a defect and fixed, or accepted in writing, within 30 days.
contest_route: >
  By phone or letter within 60 days. The applicant can put their case, and an underwriter who did not make the decision
  looks at it afresh.
contest_review: Model risk reads all upheld contests each quarter.
lineage: The model registry holds the hash of each release’s training table.
rollback: The previous release stays in the model registry and can be restored within an hour.
retraining_policy: Erased records leave the training set at once, and the model is retrained without them within six months.
deployed: 2026-01-01
approvers: [Head of consumer lending, Model risk, Data protection officer]

dpia:
  law: eu
  controller: The lender, an imaginary bank. Its data protection officer is reached through the privacy office.
  triggers:
    automated_evaluation: yes
    special_data_at_scale: yes
    public_monitoring: no
    national_list: yes
  criteria:
    scoring: yes
    automated_decisions: yes
    monitoring: no
    sensitive_data: yes
    large_scale: yes
    combined_data: yes
    vulnerable_people: yes
    new_technology: no
    denies_service: yes

  nature: >
    The application form gives income, job and address; the web form detects the phone brand; a credit bureau gives
    debts and payment history. The data are scored in the loan system, and copied under a pseudonym for training.
  scope: >
    Adult applicants in one Member State, about 18,000 a year. Identity, financial and employment data, phone brand,
    sex, age and ethnicity.
  context: >
    Applicants expect a credit check, but not that their phone or neighbourhood counts. Some are in financial
    difficulty. No children apply.
  recipients: >
    The credit bureau, a separate controller; a hosting provider, under a processor contract that we audit yearly. A
    university researcher has asked for an extract without ethnicity, which has not yet been sent.
  transfers: None. Hosting and support are in the EU.
  people_consulted: >
    A customer panel and a debt advice charity, in October 2025. They asked for plain reasons and a phone line for
    contests, and both were adopted.
  others_consulted: Information security, model risk, the underwriters and the hosting provider.

  article_6: [contract, legitimate_interests]
  balancing: >
    The interest is in lending only what can be repaid, which also protects applicants. Training uses pseudonyms, decides
    nothing about past applicants, and leaves out those who object.
  purpose_limitation: >
    Training serves the purpose for which the data were collected, and the notice names it. Marketing and collections
    have no access to the scores.
  special_category_data: yes
  article_9: explicit_consent
  article_9_detail: >
    Ethnicity is a separate, optional question, used only to test for bias. Underwriters never see it, and declining or
    withdrawing has no effect on the application.
  offence_data: None is processed.
  necessity: >
    Ability to repay must be assessed, and assessment by hand alone was slower and less consistent in a trial. The same
    purpose can be met with fewer inputs, which is a condition of the sign-off.
  accuracy: Income is checked against payslips, and bureau data are fetched afresh for each application.
  retention: >
    Applications and scores are kept for five years from refusal or repayment, to answer claims. Training copies and
    ethnicity are deleted five years after the application, and a model two years after it is retired.
  security: Data and models are encrypted. Access is by role, logged and reviewed quarterly; there is a yearly penetration test.

  notice: The application form says that a model scores the application, on which data, and that it can lead to refusal.
  access: The privacy office sends the data, the score and its reasons within a month.
  correction: On request, we correct the data, tell the bureau and decide the application again.
  erasure: On request to the privacy office, except for records that must be kept for a live loan or a claim.
  objection: A form on the website takes objections to training, and withdrawals of consent.
  solely_automated: yes
  article_22: contract
  article_22_detail: >
    Underwriters follow the score so often that we treat it as the decision. At this volume, applications could not be
    assessed in time without it.
  human_review: An underwriter sees each application with its reasons, and may override the model without approval.

  risks:
    fairness:
      harm: Black applicants are refused credit that others would get.
      likelihood: probable
      severity: severe
      overall: high
      measures: Remove postcode area. Until then, a senior underwriter decides each refusal without it.
      effect: reduced
      residual: medium
      status: partly_implemented
      owner: Head of credit risk
      due: 2027-03-31
    dependence:
      harm: Where people live stands in for their ethnicity, which the model is not meant to use.
      likelihood: probable
      severity: severe
      overall: high
      measures: Remove postcode area, and test each new input for what it reveals.
      effect: reduced
      residual: medium
      status: planned
      owner: Head of credit risk
      due: 2027-03-31
    data:
      harm: The model is less well tested on young applicants.
      likelihood: possible
      severity: significant
      overall: medium
      measures: Watch their error rates monthly.
      effect: accepted
      residual: medium
      status: implemented
      owner: Head of credit risk
    monitoring:
      harm: As applicants change, more are wrongly refused or lent too much, and the gap by ethnicity grows.
      likelihood: probable
      severity: significant
      overall: high
      measures: Review monthly, and recalibrate for the rise in debts since September.
      effect: reduced
      residual: medium
      status: partly_implemented
      owner: Model risk
      due: 2027-01-31
    oversight:
      harm: Some applicants get no real human review.
      likelihood: probable
      severity: significant
      overall: high
      measures: Retrain the desk concerned, and check a sample of its decisions each month.
      effect: reduced
      residual: medium
      status: planned
      owner: Head of underwriting
      due: 2027-02-28
    minimisation:
      harm: Applicants are judged on data that say little about repayment and that they do not expect to count.
      likelihood: probable
      severity: minimal
      overall: medium
      measures: Remove job sector and phone brand, and stop collecting them.
      effect: eliminated
      residual: low
      status: planned
      owner: Head of credit risk
      due: 2027-03-31
    reidentification:
      harm: Someone with the researcher’s extract recognises an applicant and learns of their debts.
      likelihood: possible
      severity: significant
      overall: medium
      measures: The extract is held back until it is coarse enough for everyone in it to have nine look-alikes.
      effect: reduced
      residual: low
      status: partly_implemented
      owner: Head of information security
      due: 2027-02-15
    memorisation:
      harm: Real applicants’ records reach testers, who take them for made-up data.
      likelihood: probable
      severity: significant
      overall: high
      measures: The generator is switched off and its rows are deleted. It returns only with a filter for copies.
      effect: eliminated
      residual: low
      status: implemented
      owner: Head of information security
    changes:
      title: A looser limit than last time
      harm: A less accurate model could pass, and more people be wrongly refused.
      likelihood: remote
      severity: significant
      overall: low
      measures: Restore the limit on ROC AUC to 0.76, which this release also meets.
      effect: eliminated
      residual: low
      status: planned
      owner: Model risk
      due: 2027-01-31
    breach:
      title: Breach of applicants’ data
      harm: Stolen or misused financial data lead to fraud and distress.
      likelihood: possible
      severity: severe
      overall: high
      measures: Encryption, pseudonyms and logged access; ethnicity is stored apart.
      effect: reduced
      residual: low
      status: implemented
      owner: Head of information security
    wrong_records:
      title: Refusal on wrong records
      harm: An error at the bureau causes a refusal that the applicant cannot make sense of.
      likelihood: possible
      severity: significant
      overall: medium
      measures: The letter names the bureau and the reasons, and says how to have them corrected.
      effect: reduced
      residual: low
      status: implemented
      owner: Head of underwriting

  dpo_advice: >
    On 11 December 2026: processing may continue only with the senior review of refusals. Remove postcode area, job
    sector and phone brand, and consult the authority if the gap by ethnicity then remains.
  dpo_response: Accepted. Senior review began on 14 December 2026, and removing the inputs is a condition below.
  completed: 2025-11-28
  sign_off:
    decision: approved_with_conditions
    by: the head of consumer lending
    date: 2026-12-18
    conditions: Remove postcode area, job sector and phone brand by 31 March 2027, or stop using the model.
  review_by: 2027-06-30
  review_when: The model’s owner reviews it with the DPO at each release, and on any new input, purpose or broken limit.

ai_act:
  role: [provider, deployer]
  prohibited: none
  annex_i: no
  annex_iii: creditworthiness
  fraud_detection: no
  profiling: yes
  exemption: none
  transparency: none
  public_service: no
  bias_data: >
    No other data can show bias by ethnicity. It is pseudonymised, used for nothing else, never shared, and deleted when
    the tests no longer need it. Access is logged, and the record of processing gives the reasons.
  process: Deciding applications for personal loans, online and in branches.
  period: On every application, until the release is replaced.
  rights_at_risk: Non-discrimination, above all for Black and young applicants; data protection; and an effective remedy.
  oversight: >
    Underwriters are trained on the model’s limits and on over-reliance, see its reasons and can override it. The head of
    credit risk can stop it.
  response: Affected applications are decided again by hand. Complaints go to the complaints team, then the ombudsman.
  authority_notified: Planned for November 2027, before the duty applies.
  delivery: A scoring service on the lender’s hosted servers, called only by the loan system.
  instructions: The underwriting manual, chapter 4.
  design: The model development report for this release.
  planned_changes: Retraining every six months on the same inputs.
  test_reports: Each release’s pack is signed and kept in the model registry.
  metrics_rationale: ROC AUC shows whether applicants are ranked well, and approval rates show who gets credit.
  risk_management: The model risk policy, and the DPIA’s register.
  changes: The model registry.
  standards: No harmonised standard is applied yet; the model risk policy is followed instead.
  # Blank until the document exists. Text such as "not yet" would count as declared, and hide the gap in the index.
  conformity:
