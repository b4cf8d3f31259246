id: iso_42001
title: ISO/IEC 42001:2023
checked: 2027-01-02
source: Covers the Annex A controls that bear on one model. Checked against catalogues of their titles, not the standard itself
questions:
  impact_process: By what process is the impact of an AI system assessed?
  impact_records: Where are this system's impact assessments kept, and for how long?
  deployment_plan: What must be true before the model is deployed, and where is the plan?
  data_preparation: How were the data cleaned, labelled and transformed?
sections:
- title: ISO/IEC 42001 cross-reference
  layout: index
  parts:
  - items:
    - {clause: A.5.2, text: Impact assessment process, needs: {declared: answers.impact_process}}
    - {clause: A.5.3, text: Records of impact assessments, needs: {declared: answers.impact_records}}
    - clause: A.5.4
      text: Impact on people
      needs:
      - {declared: harm}
      - {measured: {check: fairness, by_group: true}, shows: Groups were compared, spec_key: protected}
    - clause: A.6.2.4
      text: Verification and validation
      needs:
      - {measured: {check: performance}, shows: Performance was measured, spec_key: data.target}
    - {clause: A.6.2.5, text: Deployment, needs: {declared: answers.deployment_plan}}
    - clause: A.6.2.6
      text: Monitoring
      needs:
      - {measured: {plan: true}, shows: The spec sets a plan, declared: monitoring_plan}
      - {measured: {check: monitoring, dataset: production}, shows: The model was measured in use, spec_key: data.production}
    - clause: A.6.2.7
      text: Technical documentation
      needs:
      - {measured: {model: true}, shows: A model card was made, spec_key: model}
      - {declared: design_rationale}
    - {clause: A.6.2.8, text: Event logs, needs: {declared: logging}}
    - clause: A.7.4
      text: Data quality
      needs:
      - {measured: {check: data, metric: missing_share}, shows: Blanks in the data were counted}
    - clause: A.7.5
      text: Data provenance
      needs:
      - {measured: {table: train}, shows: The training table is recorded, spec_key: data.train}
      - {declared: dpia.nature}
    - {clause: A.7.6, text: Data preparation, needs: {declared: answers.data_preparation}}
    - {clause: A.8.2, text: Information for users, needs: {declared: ai_act.instructions}}
    - {clause: A.9.4, text: Intended use, needs: {declared: purpose}}
