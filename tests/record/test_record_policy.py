import hashlib
import re
from pathlib import Path

import pytest
import support

import reportgen
from reportgen import InputError
from reportgen.judge.policy import read_policy

WOMEN = "fairness/impact_ratio/test/sex=F"
POLICY = {
    "name": "Credit policy",
    "protected": ["sex"],
    "data": {"favourable": 0},
    "checks": {"fairness": {"definition": "demographic_parity"}, "performance": {"limits": {"roc_auc": {"min": 0.6}}}},
}
RISK = {"id": WOMEN, "worst": 0.1, "by": "Head of risk", "why": "Known.", "until": "2027-03-01"}


@pytest.fixture
def under(job):
    def build(policy=(), out=None, only=None, **spec):
        job.write(**spec)
        return job.build(out, only=only, policy=job.yaml("policy.yaml", {**POLICY, **dict(policy)}))

    return build


def fairness(**options):
    return {"checks": {"fairness": options}}


def read_as(**options):
    return {"data": {"test": {"path": "test.csv", **options}}}


@pytest.mark.parametrize(
    ("spec", "refusal"),
    [
        ({"checks": {"fairness": False}}, r"spec.yaml:\d+: checks.fairness: .* requires this check"),
        ({"only": "performance"}, "Add it to --only"),
        (fairness(definition="accuracy_parity"), "fixes this at demographic_parity"),
        (fairness(definition=None), "fixes this at demographic_parity"),
        (fairness(intersections=False), "fixes this at true"),
        (fairness(benchmark_min_people=5000), "fixes this at 30"),
        (fairness(benchmark_min_share=0.9), "fixes this at 0.02"),
        (fairness(limits={"impact_ratio": {"min": 0.1}}), r"replaces the default limit \(at least 0.8\)"),
        (fairness(limits={"impact_ratio": {"min": 0.1, "group": "F"}}), "replaces the default limit"),
        (fairness(limits={"fpr_gap": {"max": 0.9}}), "silences a concern"),
        ({"protected": ["race"]}, "requires 'sex' to be audited"),
        ({"protected": {"sex": {"reference": "F"}}}, "protected.sex.reference"),
        ({"protected": {"sex": {"bins": [0]}}}, "protected.sex.bins"),
        ({"min_people": 1}, "fixes this at 10"),
        ({"min_people": 800}, "fixes this at 10"),
        ({"stage": "design"}, "stage: release"),
        ({"seed": 3}, "fixes this at 0"),
        ({"data": {"favourable": 1}}, r"fixes this at \[0\]"),
        ({"data": {"weight": "w"}}, "data.weight"),
        ({"data": {"labelled": "favourable_only"}}, "fixes this at all"),
        (read_as(drop={"race": "C"}), "data.filters"),
        (read_as(keep={"race": "A"}), "data.filters"),
        (read_as(recode={"SEX": {"F": "M"}}), "protected.sex.values"),
        (read_as(missing=["F"]), "protected.sex.values"),
        (read_as(rename={"sex": "other", "race": "sex"}), "protected.sex.values"),
        ({"report": {"templates": "."}}, "report.templates"),
        ({"accepted": [RISK]}, "lets nobody accept a fairness finding"),
        ({"accepted": [{**RISK, "id": "checklist/owner"}]}, "lets nobody accept a checklist finding"),
    ],
)
def test_a_spec_cannot_loosen_it(job, under, spec, refusal):
    job.bias()
    with pytest.raises(InputError, match=refusal):
        under(out="pack", **spec)
    assert not (job.folder / "pack").exists()


@pytest.mark.parametrize("own", [{}, {"min": 0.1}, {"min": 0.1, "dataset": "test"}, {"max": 1}])
def test_its_limits_hold_beside_the_specs(under, own):
    policy = {"checks": {"performance": {"limits": {"roc_auc": {"min": 0.95}}}}}
    pack = under(policy, checks={"performance": {"limits": {"roc_auc": own}} if own else {}})
    assert (pack.verdict, pack.finding_by_id["performance/roc_auc/test"].min) == ("fail", 0.95)


def test_more_limits_cannot_widen_a_failure_away(job, under):
    job.write(protected=["race"], **fairness(limits={"selection_rate": {"min": 0, "group": "A"}}))
    alone = job.build().measure_by_id["fairness/selection_rate/test/race=A"]
    limits = {"selection_rate": {"min": alone.high + 1e-4, "group": "A"}}
    policy = {"protected": ["race"], **fairness(definition="demographic_parity", limits=limits)}
    assert under(policy, protected=["race"]).verdict == "fail"
    with pytest.raises(InputError, match="widens the interval"):
        under(policy, protected=["race"], **fairness(limits={"selection_rate": {"min": 0}}))


def test_a_spec_can_tighten_it_and_a_sound_model_passes(job, under):
    stricter = fairness(limits={"impact_ratio": {"min": 0.81}}, rationale="Ours.")
    pack = under(out="pack", governance=support.DECLARED, **stricter)
    assert pack.finding_by_id[WOMEN].min == 0.81
    assert [finding.id for finding in pack.findings if finding.holds_release and finding.check != "checklist"] == []
    assert pack.provenance["policy"]["sha256"] == hashlib.sha256((job.folder / "policy.yaml").read_bytes()).hexdigest()
    assert "Credit policy" in next(section for section in pack.sections if section.id == "policy").answer[0].text


def test_it_fills_in_what_the_spec_leaves_out_and_can_leave_settings_open(under):
    policy = {"stage": "live", "min_people": 20, "spec_may_set": ["seed", "min_people", "data.filters"]}
    pack = under(policy, seed=4, **read_as(drop={"race": "C"}))
    assert (pack.stage, pack.subject.min_people, pack.subject.seed) == ("live", 20, 4)
    assert under(policy, min_people=25).subject.min_people == 25
    with pytest.raises(InputError, match="at least 20"):
        under(policy, min_people=15)


def test_what_it_requires_and_does_not_get_holds_the_release(under):
    policy = {"checks": {"membership": {}}, "declarations": ["rollback"], "frameworks": ["eu_ai_act"]}
    attempt = {**RISK, "id": "pack/policy/variant:membership", "worst": None}
    pack = under(policy | {"accepted": {"by": "Head of risk"}}, checks={"membership": True}, accepted=[attempt])
    held = [f.variant for f in pack.findings if f.metric == "policy" and f.holds_release and not f.is_excused]
    assert (pack.verdict, held) == ("review", ["membership", "eu_ai_act", "governance.rollback"])
    with pytest.raises(InputError, match="requires `ledger`"):
        under({"needs": ["ledger"]})


def test_who_may_accept_a_risk(job, under):
    job.bias()
    allowed = {"by": ["head of risk"], "most_days": 45}
    assert under({"accepted": allowed}, accepted=[RISK]).finding_by_id[WOMEN].is_excused
    for change, refusal in [
        ({"by": "Board"}, "only “Board”"),
        ({"most_days": 44}, "44 days"),
        ({"never": "fairness"}, "nobody"),
    ]:
        with pytest.raises(InputError, match=refusal):
            under({"accepted": allowed | change}, accepted=[RISK])


def test_it_follows_the_pack_into_verify_and_amend(job, under, command):
    job.bias()
    plain, pack = job.build("plain").folder, under({"declarations": ["rollback"]}, out="pack").folder
    policy = job.folder / "policy.yaml"
    assert command("verify", pack, "--policy", policy, "--spec", job.spec)[0] == 0
    assert "Give it with --policy" in command("verify", pack, "--spec", job.spec)[1]
    assert "built under no policy" in reportgen.verify(plain, policy=policy)[0]
    with pytest.raises(InputError, match="lets nobody accept"):
        reportgen.amend(pack, accepted=[RISK], out=job.folder / "no")
    for key, gaps in (("owner", 1), ("rollback", 0)):
        amended = reportgen.amend(pack, declarations={key: "Stated."}, out=job.folder / key, formats=())
        assert sum(finding.metric == "policy" for finding in amended.findings) == gaps
        assert [section.id for section in amended.sections].count("policy") == 1
    job.yaml("policy.yaml", POLICY)
    assert "another hash" in reportgen.verify(pack, policy=policy)[0]


def test_the_example_in_the_docs_is_a_valid_policy(tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "record.md").read_text(encoding="utf-8")
    (tmp_path / "policy.yaml").write_text(page.split("```yaml")[1].split("```")[0], encoding="utf-8")
    assert read_policy(tmp_path / "policy.yaml").terms.checks == ["performance", "fairness", "reidentification"]


@pytest.mark.parametrize(
    ("policy", "problem"),
    [
        ({"checks": {"fairnes": {}}}, r"policy.yaml:\d+: checks.fairnes: .*Did you mean 'fairness'"),
        ({"checks": {"fairness": False}}, "Leave this one out"),
        ({"checks": {"fairness": {"limits": {"impact_ration": {"min": 1}}}}}, "Unknown metric"),
        ({"spec_may_set": ["sead"]}, "Did you mean 'seed'"),
        ({"declarations": ["ownr"]}, "Did you mean 'owner'"),
        ({"min_peple": 5}, "Did you mean 'min_people'"),
    ],
)
def test_a_mistake_in_it_is_never_ignored(job, command, policy, problem):
    code, said = command("build", job.spec, "--policy", job.yaml("policy.yaml", POLICY | policy))
    assert code == 2
    assert re.search(problem, said)
