id: eu_ai_act
title: EU AI Act
checked: 2027-01-02
source: >-
  Follows Regulation (EU) 2024/1689, in paraphrase. Its amendment by Regulation (EU) 2026/1744 was checked against
  quotations, not the Official Journal
dates:
  prohibited: 2025-02-02
  prohibited_later: 2026-12-02
  transparency: 2026-08-02
  older_synthetic_output: 2026-12-02
  annex_iii: 2027-12-02
  annex_i: 2028-08-02
  public_authorities: 2030-08-02
sections:
- title: "EU AI Act: the indicated risk tier"
  question: Which tier do the declared answers point to, and from when do its duties apply?
  body: tier
  cannot_show: Whether the system falls under the Act at all, which is assumed. The tier is an indication for counsel.
  parts:
  - items:
    - {text: Role, needs: {declared: ai_act.role}}
    - {text: Banned practices, clause: Art. 5, needs: {declared: ai_act.prohibited}}
    - {text: Products, clause: Annex I, needs: {declared: ai_act.annex_i}}
    - text: Listed uses
      clause: Annex III
      needs: [{declared: ai_act.annex_iii}, {declared: ai_act.fraud_detection, when: credit}]
    - text: Exemption
      clause: Art. 6(3)
      when: annex_iii
      needs:
      - declared: ai_act.exemption
      - declared: ai_act.profiling
      - {declared: ai_act.exemption_reasons, when: exemption_claimed}
    - {text: Disclosure, clause: Art. 50, needs: {declared: ai_act.transparency}}
    - {text: Data for bias work, clause: Art. 4a, when: special_data, needs: {declared: ai_act.bias_data}}
    - {text: Rights assessment, clause: Art. 27, needs: {computed: fria}}

- title: "EU AI Act: fundamental rights impact assessment"
  question: What does Article 27 ask of the deployer? It may refer to the DPIA for what that already covers.
  when: fria_owed
  parts:
  - items:
    - {text: Processes, clause: 27(1)(a), needs: {declared: ai_act.process}}
    - {text: Period of use, clause: 27(1)(b), needs: {declared: ai_act.period}}
    - {text: People affected, clause: 27(1)(c), needs: {declared: affected_groups}}
    - text: Risks of harm
      clause: 27(1)(d)
      needs:
      - declared: ai_act.rights_at_risk
      - {measured: {check: fairness, by_group: true}, shows: Groups were compared, quote: true, spec_key: protected}
    - {text: Human oversight, clause: 27(1)(e), needs: {declared: ai_act.oversight}}
    - {text: Response, clause: 27(1)(f), needs: {declared: ai_act.response}}
    - {text: Notification, clause: 27(3), needs: {declared: ai_act.authority_notified}}

- title: "EU AI Act: Annex IV index"
  question: How much of the technical documentation of a high-risk system does this pack evidence?
  when: high_risk
  layout: index
  parts:
  - items:
    - {clause: 1(a), text: "Purpose, provider and version", needs: [{declared: purpose}, {declared: developer}]}
    - {clause: "1(b), (d)–(f)", text: "Interfaces, delivery, hardware and product images", needs: {declared: ai_act.delivery}}
    - clause: 1(c)
      text: Software versions
      needs: {measured: {library: true}, shows: The model’s library and version are recorded, spec_key: model.path}
    - {clause: "1(g), (h)", text: User interface and instructions, needs: {declared: ai_act.instructions}}
    - {clause: 2(a)–(c), text: "Methods, design choices and architecture", needs: {declared: ai_act.design}}
    - clause: 2(d)
      text: Datasheets
      needs:
      - {measured: {table: train}, shows: The training table is recorded, spec_key: data.train}
      - declared: dpia.nature
      - declared: label_meaning
    - {clause: 2(e), text: Human oversight, needs: {declared: ai_act.oversight}}
    - {clause: 2(f), text: Changes planned in advance, needs: {declared: ai_act.planned_changes}}
    - clause: 2(g)
      text: Tests, discriminatory impact, and dated and signed reports
      needs:
      - &performance {measured: {check: performance}, shows: Performance was measured, spec_key: data.target}
      - {measured: {check: fairness, by_group: true}, shows: Groups were compared, spec_key: protected}
      - declared: ai_act.test_reports
    - {clause: 2(h), text: Cybersecurity, needs: {declared: dpia.security}}
    - clause: "3"
      text: Limits, accuracy overall and by group, unintended outcomes and oversight
      needs:
      - *performance
      - measured: {check: fairness, metric: [accuracy, rmse], by_group: true}
        shows: Accuracy was measured by group
        spec_key: protected
      - declared: harm
      - declared: caveats
      - declared: ai_act.oversight
    - {clause: "4", text: Why the metrics suit, needs: {declared: ai_act.metrics_rationale}}
    - {clause: "5", text: Risk management, needs: {declared: ai_act.risk_management}}
    - {clause: "6", text: Changes through the lifecycle, needs: {declared: ai_act.changes}}
    - {clause: "7", text: Standards applied, needs: {declared: ai_act.standards}}
    - {clause: "8", text: Declaration of conformity, needs: {declared: ai_act.conformity}}
    - clause: "9"
      text: Post-market monitoring plan
      needs:
        measured: {plan: true}
        shows: The spec sets a monitoring plan
        declared: monitoring_plan
