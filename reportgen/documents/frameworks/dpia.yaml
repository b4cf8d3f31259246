# GDPR Article 35(7), in the order of the seven steps of the ICO's template.
id: dpia
title: DPIA evidence
checked: 2027-01-02
source: Follows Article 35(7) of the GDPR and the steps of the ICO’s template, in paraphrase
sections:
- title: "DPIA step 1: the need for an assessment"
  question: Is a data protection impact assessment needed, and where does it stand?
  body: screening
  cannot_show: >-
    Whether the processing is lawful. Declared answers are repeated, not verified, and the judgements are the
    controller’s.
  parts:
  - items:
    - {text: Controller and DPO, needs: {declared: dpia.controller}}
    - {text: Law that applies, needs: {declared: dpia.law}}
    - {text: Screening, needs: {computed: screening}}
    - {text: Reasons for no DPIA, when: dpia_optional, needs: {declared: dpia.not_needed_because}}

- title: "DPIA steps 2 and 3: the processing, and consultation"
  unless: no_dpia_needed
  parts:
  - items:
    - {text: Purpose, clause: Art. 35(7)(a), needs: {declared: purpose}}
    - {text: Decision affected, needs: {declared: decision}}
    - {text: Sources and flow, needs: {declared: dpia.nature}}
    - {text: People and data, needs: [{declared: dpia.scope}, {computed: data_held}]}
    - {text: Context, needs: {declared: dpia.context}}
    - {text: Recipients and processors, needs: {declared: dpia.recipients}}
    - {text: Transfers, needs: {declared: dpia.transfers}}
    - {text: Views sought, clause: Art. 35(9), needs: {declared: dpia.people_consulted}}
    - {text: Others consulted, needs: {declared: dpia.others_consulted}}

- title: "DPIA step 4: necessity and proportionality"
  unless: no_dpia_needed
  parts:
  - title: Lawfulness and minimisation
    items:
    - {text: Lawful basis, clause: Art. 6, needs: [{declared: dpia.article_6}, {declared: lawful_basis}]}
    - {text: Balancing of interests, when: legitimate_interests, needs: {declared: dpia.balancing}}
    - {text: Purpose limitation, needs: {declared: dpia.purpose_limitation}}
    - {text: Special categories, clause: Art. 9, needs: {computed: special_categories}}
    - text: Condition relied on
      when: special_data
      needs: [{declared: dpia.article_9}, {declared: dpia.article_9_detail}]
    - {text: Offence data, clause: Art. 10, needs: {declared: dpia.offence_data}}
    - {text: Necessity, clause: Art. 35(7)(b), needs: {declared: dpia.necessity}}
    - text: Minimisation
      clause: Art. 5(1)(c)
      needs:
      - declared: minimisation
      - {measured: {check: minimisation}, shows: The data held were examined, quote: true}
    - {text: Accuracy of the data, needs: {declared: dpia.accuracy}}
    - {text: Retention, clause: Art. 5(1)(e), needs: {declared: dpia.retention}}
    - {text: Security, needs: {declared: dpia.security}}
    - text: Leakage from the model
      needs:
        measured: {check: membership, metric: attack_auc}
        shows: >-
          Membership inference was tried. A model is not presumed anonymous, and a test speaks only for the attack
          tried (EDPB Opinion 28/2024)
        quote: true
  - title: People’s rights
    items:
    - {text: Notice, clause: "Arts 13, 14", needs: {declared: dpia.notice}}
    - {text: Access, clause: Art. 15, needs: {declared: dpia.access}}
    - {text: Correction, clause: Art. 16, needs: {declared: dpia.correction}}
    - {text: Erasure, clause: Art. 17, needs: {declared: dpia.erasure}}
    - {text: Erasure and the model, needs: {declared: retraining_policy}}
    - {text: Objection, clause: Art. 21, needs: {declared: dpia.objection}}
  - title: Automated decisions and human review
  - when: eu
    note: >-
      In the EU, Article 22 bars a solely automated decision with a legal or similar effect unless a contract, a law or
      explicit consent allows it. Under a contract or consent, the person can still obtain human intervention, have a
      say and contest it. A credit score is itself such a decision if its recipient leans heavily on it (SCHUFA,
      C-634/21). The person is owed an account of which of their own data were used and how (Article 15(1)(h); Dun &
      Bradstreet, C-203/22).
  - when: uk
    note: >-
      In the UK, Articles 22A to 22D replaced Article 22 on 5 February 2026. A significant, solely automated
      decision is allowed if the person is informed and can make representations, obtain human intervention and
      contest it. With special-category data it needs explicit consent, or else a contract or law together with a
      substantial public interest. It can never rest on Article 6(1)(ea).
  - items:
    - {text: The model’s rule, needs: {computed: decision_rule}}
    - {text: Solely automated, needs: {declared: dpia.solely_automated}}
    - text: Exception relied on
      when: [eu, solely_automated]
      needs: [{declared: dpia.article_22}, {declared: dpia.article_22_detail}]
    - {text: Special-category inputs, unless: human_decides, needs: {computed: special_inputs}}
    - text: Human review
      needs:
      - declared: dpia.human_review
      - measured: {check: oversight, metric: override_rate}
        shows: Reviewers’ decisions were compared with the model’s
        quote: true
        spec_key: checks.oversight.final_decision
    - {text: Reasons for a decision, needs: {declared: explanation_route}}
    - {text: Contesting it, needs: {declared: contest_route}}

- title: "DPIA steps 5 and 6: risks and measures"
  question: What could happen to people, and what is done about it (Article 35(7)(c) and (d))?
  unless: no_dpia_needed
  body: register

- title: "DPIA step 7: advice and sign-off"
  unless: no_dpia_needed
  parts:
  - items:
    - {text: DPO’s advice, clause: Art. 35(2), needs: {declared: dpia.dpo_advice}}
    - {text: Response to the advice, needs: {declared: dpia.dpo_response}}
    - text: Prior consultation
      clause: Art. 36
      needs:
      - {computed: prior_consultation, unless: high_residual_risk}
      - {computed: authority_consulted, when: high_residual_risk}
      - {declared: dpia.authority_advice, when: high_residual_risk}
    - {text: Timing, clause: Art. 35(1), needs: {computed: timing}}
    - {text: Decision, needs: {computed: sign_off}}
    - {text: Review, clause: Art. 35(11), needs: [{computed: review}, {declared: dpia.review_when}]}
