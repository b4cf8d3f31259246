id: us_model_risk
title: US model risk guidance (SR 26-2)
checked: 2027-01-02
source: Checked against quotations of the guidance
sections:
- title: US model risk guidance cross-reference
  layout: index
  parts:
  - note: >-
      SR 26-2 (OCC 2026-13) superseded SR 11-7 on 17 April 2026. It is guidance, chiefly for banks with over
      $30 billion in assets, and does not cover generative or agentic AI.
    items:
    - {clause: III, text: Effective challenge, needs: {declared: independent_review}}
    - clause: V
      text: Conceptual soundness
      needs:
      - {declared: design_rationale}
      - {measured: {check: importance}, shows: The weight of each input was measured}
    - clause: V
      text: Outcomes analysis
      needs:
      - {measured: {check: performance}, shows: Performance was measured, spec_key: data.target}
    - clause: V
      text: Comparison with other models
      needs:
      - {measured: {check: baseline}, shows: The model was compared with another}
    - clause: V
      text: Ongoing monitoring
      needs:
      - {measured: {plan: true}, shows: The spec sets a plan, declared: monitoring_plan}
      - {measured: {check: monitoring, dataset: production}, shows: The model was measured in use, spec_key: data.production}
    - {clause: VI, text: Governance, needs: [{declared: owner}, {declared: defect_policy}]}
    - {clause: VI, text: Model inventory, needs: {declared: inventory}}
    - {clause: VII, text: Vendor models and data, needs: {declared: third_parties}}
