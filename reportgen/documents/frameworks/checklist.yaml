# Each item is met when all its needs are. A need is met by a measurement, or else by a declaration.
id: checklist
title: Checklist
checked: 2027-01-02
sections:
- title: Checklist
  question: Has each step been taken, and how do we know?
  cannot_show: Whether a declaration is true or adequate. The pack repeats what was declared and does not verify it.
  parts:
  - title: Accountability
    required_from: design
    items:
      - id: owner
        name: a named owner
        text: A named owner answers for the model
        needs: [{declared: owner}]
  - title: Before building
    required_from: design
    items:
      - id: decision
        name: the decision and its harms
        text: Which decision changes, and who is hurt when it is wrong
        needs: [{declared: decision}, {declared: harm}]
      - id: label
        name: what the label stands for
        text: Whether the label is the real goal or a proxy
        needs: [{declared: label_meaning}]
      - id: lawful_basis
        name: lawful basis and minimisation
        text: Lawful basis and data minimisation
        needs: [{declared: lawful_basis}, {declared: minimisation}]
      - id: groups
        name: the groups affected
        text: Which groups could be affected, and whether we hold the data to check
        needs:
          - declared: affected_groups
          - measured: {check: data, metric: group_share}
            shows: The data record each protected group
            spec_key: protected
  - title: Before deploying
    required_from: release
    items:
      - id: fairness
        name: fairness against a definition
        text: Fairness is measured per group against a written definition
        needs:
          - measured: {check: fairness, by_definition: true}
            shows: Protected groups were compared under a chosen definition
            spec_key: checks.fairness
      - id: model_card
        name: a model card
        text: A model card is made from the actual model
        needs:
          - measured: {model: true}
            shows: The card was made from the model or its recorded output
            spec_key: model
          - declared: purpose
      - id: explanations
        name: a tested explanation route
        text: There is an explanation route, tested for stability
        needs:
          - measured: {check: explanations, metric: stability}
            shows: Explanations were tested for stability
            declared: explanation_route
      - id: reidentification
        name: a re-identification check
        text: Re-identification risk is checked
        needs:
          - measured: {check: reidentification, metric: k}
            shows: Re-identification risk was measured
            declared: reidentification
      - id: dpia
        name: a DPIA
        text: A DPIA is done where the risk is high
        needs: [{computed: dpia_status}]
      - id: monitoring_plan
        name: a monitoring plan
        text: A monitoring plan has thresholds that trigger action
        needs:
          - measured: {plan: true}
            shows: The spec sets a monitoring plan
            declared: monitoring_plan
  - title: After deploying
    required_from: live
    items:
      - id: group_monitoring
        name: monitoring by group
        text: Per-group metrics are watched
        needs:
          - measured: {check: monitoring, dataset: production, by_group: true}
            shows: Groups were compared in the production data
            declared: group_monitoring
      - id: defects
        name: a policy on drift
        text: Drift and widening gaps are treated as defects
        needs: [{declared: defect_policy}]
      - id: contest
        name: a route to contest
        text: People can contest decisions, and what comes back is read
        needs: [{declared: contest_route}, {declared: contest_review}]
      - id: lineage
        name: a record of training data
        text: It is known which data went into which version
        needs:
          - measured: {table: train}
            shows: This release’s training table is recorded by its hash
            declared: lineage
      - id: rollback
        name: a way back
        text: The previous version is kept deployable
        needs: [{declared: rollback}]
