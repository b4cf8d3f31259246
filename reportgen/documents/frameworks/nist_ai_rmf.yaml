id: nist_ai_rmf
title: NIST AI RMF 1.0
checked: 2027-01-02
source: Covers the MAP, MEASURE and MANAGE outcomes that bear on one model, in paraphrase; GOVERN is not covered
questions:
  impacts: How likely and how large is each impact of the model, good or bad?
  human_subjects: Were people the subjects of any evaluation, and how were they protected?
  safety: How was the model's safety assessed, and what happens when it fails?
  tests_work: How is it known that the tests and metrics do their job?
  go_ahead: Who decided that the model should go ahead, and on what grounds?
  residual_risk: Which risks remain, and where are they recorded?
sections:
- title: NIST AI RMF cross-reference
  layout: index
  parts:
  - items:
    - {clause: MAP 1.1, text: Purpose and context, needs: [{declared: purpose}, {declared: users}]}
    - {clause: MAP 1.5, text: Risk tolerance, needs: {declared: risk_tolerance}}
    - clause: MAP 2.1
      text: Task and method
      needs:
      - {measured: {model: true}, shows: A model card was made, spec_key: model}
      - {declared: design_rationale}
    - {clause: MAP 2.2, text: Limits of knowledge, needs: {declared: caveats}}
    - {clause: MAP 2.3, text: Design of data and tests, needs: {declared: data_choice}}
    - {clause: MAP 3.3, text: Uses that are out of scope, needs: {declared: out_of_scope}}
    - {clause: MAP 3.5, text: Human oversight, needs: {declared: dpia.human_review}}
    - {clause: MAP 5.1, text: Likelihood and size of impacts, needs: {declared: answers.impacts}}
    - clause: MEASURE 1.1
      text: "Choice of metrics, and what goes unmeasured"
      needs:
      - {declared: ai_act.metrics_rationale}
    - {clause: MEASURE 1.3, text: Independent review, needs: {declared: independent_review}}
    - clause: MEASURE 2.1
      text: "Test sets, metrics and tools"
      needs:
      - {measured: {table: test}, shows: The test table is recorded}
      - {measured: {check: performance}, shows: Performance was measured, spec_key: data.target}
    - {clause: MEASURE 2.2, text: Human subjects, needs: {declared: answers.human_subjects}}
    - clause: MEASURE 2.3
      text: Performance
      needs:
      - {measured: {check: performance}, shows: Performance was measured, spec_key: data.target}
    - clause: MEASURE 2.4
      text: Monitoring in production
      needs:
      - {measured: {check: monitoring, dataset: production}, shows: The model was measured in use, spec_key: data.production}
    - clause: MEASURE 2.5
      text: Validity
      needs:
      - {measured: {check: performance}, shows: Performance was measured, spec_key: data.target}
      - {measured: {check: robustness}, shows: Robustness was tested}
    - {clause: MEASURE 2.6, text: Safety, needs: {declared: answers.safety}}
    - {clause: MEASURE 2.7, text: Security, needs: {declared: dpia.security}}
    - {clause: MEASURE 2.8, text: Accountability, needs: {declared: owner}}
    - clause: MEASURE 2.9
      text: Explanation
      needs:
      - {measured: {check: explanations}, shows: Explanations were tested}
    - clause: MEASURE 2.10
      text: Privacy
      needs:
      - {measured: {check: membership}, shows: Membership inference was tried}
      - {measured: {check: reidentification}, shows: Re-identification risk was measured}
    - clause: MEASURE 2.11
      text: Fairness
      needs:
      - {measured: {check: fairness, by_group: true}, shows: Groups were compared, spec_key: protected}
    - {clause: MEASURE 2.12, text: Environment, needs: {declared: environment}}
    - {clause: MEASURE 2.13, text: Whether the tests work, needs: {declared: answers.tests_work}}
    - {clause: MEASURE 3.3, text: Appeals, needs: {declared: contest_route}}
    - {clause: MANAGE 1.1, text: Whether to go ahead, needs: {declared: answers.go_ahead}}
    - {clause: MANAGE 1.3, text: Responses to risks, needs: {declared: defect_policy}}
    - {clause: MANAGE 1.4, text: Residual risk, needs: {declared: answers.residual_risk}}
    - {clause: MANAGE 2.4, text: Switching off, needs: {declared: rollback}}
    - clause: MANAGE 4.1
      text: Monitoring plan
      needs:
      - {measured: {plan: true}, shows: The spec sets a plan, declared: monitoring_plan}
    - {clause: MANAGE 4.3, text: Incidents, needs: {declared: incidents}}
