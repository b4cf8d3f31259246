import json
import shutil
import subprocess

import pytest

import reportgen
from reportgen import InputError


@pytest.fixture
def keys(tmp_path):
    return {role: reportgen.keygen(tmp_path / role) for role in ("Risk", "Legal", "Stranger")}


@pytest.fixture
def sign(pack, keys):
    def add(holder, decision, role=None):
        key = keys[holder].with_suffix("")
        return reportgen.sign(
            pack, key=key, name="A signer", role=role or holder, decision=decision, note="Review soon"
        )

    return add


@pytest.mark.parametrize(
    ("signatures", "problem"),
    [
        ([], "Nobody has signed as Risk"),
        ([("Risk", "approve")], None),
        ([("Risk", "approve", " risk ")], None),
        ([("Legal", "approve")], "Nobody has signed as Risk"),
        ([("Legal", "approve", "Risk")], "Nobody has signed as Risk"),
        ([("Stranger", "approve", "Risk")], "Nobody has signed as Risk"),
        ([("Risk", "reject")], "rejected"),
        ([("Risk", "conditional")], "--allow-conditional"),
        ([("Risk", "approve"), ("Risk", "reject")], "rejected"),
        ([("Risk", "reject"), ("Risk", "approve")], None),
        ([("Risk", "approve"), ("Risk", "reject"), ("Risk", "approve")], None),
        ([("Risk", "approve"), ("Legal", "reject")], "as Legal, rejected"),
        ([("Risk", "approve"), ("Risk", "reject", "Risk officer")], "rejected"),
        ([("Risk", "reject"), ("Stranger", "approve", "Risk")], "rejected"),
        ([("Risk", "approve"), ("Stranger", "reject", "Risk")], None),
    ],
)
def test_the_gate(pack, keys, sign, signatures, problem):
    for signature in signatures:
        sign(*signature)
    found = reportgen.verify(pack, require="Risk", keys={role: keys[role] for role in ("Risk", "Legal")})
    assert [problem in each for each in found] == ([True] if problem else [])
    assert reportgen.verify(pack) == []


def test_one_holder_of_a_role_cannot_overrule_another(pack, keys, sign):
    sign("Risk", "reject")
    sign("Legal", "approve", "Risk")
    assert "rejected" in reportgen.verify(pack, require="Risk", keys={"Risk": [keys["Risk"], keys["Legal"]]})[0]


def test_signing_from_the_command_line(pack, tmp_path, command, contents, monkeypatch):
    key, before = tmp_path / "risk.key", contents(pack)
    monkeypatch.setenv("REPORTGEN_KEY_PASSPHRASE", "a long passphrase")
    assert command("keygen", key, "--passphrase")[0] == 0
    assert key.stat().st_mode & 0o077 == 0
    assert "never overwritten" in command("keygen", key)[1]
    assert "inside the pack" in command("keygen", pack / "key")[1]
    signing = ["sign", pack, "--key", key, "--name", "A signer", "--role", "Model risk", "--decision", "conditional"]
    assert "must state its conditions" in command(*signing)[1]
    assert command(*signing, "--note", "Review in June")[0] == 0
    assert contents(pack).items() > before.items()

    assert "NOT CHECKED" in command("verify", pack)[1]
    gate = ["verify", pack, "--require", "Model risk"]
    assert command(*gate)[0] == 2
    assert command(*gate, "--key", f"{key}.pub")[0] == 2
    assert "not an Ed25519 public key" in command(*gate, "--key", f"Model risk={key}")[1]
    assert command(*gate, "--key", f"Model risk={key}.pub")[0] == 1
    code, said = command(*gate, "--key", f"Model risk={key}.pub", "--allow-conditional")
    assert code == 0
    assert "Review in June" in said
    monkeypatch.setenv("REPORTGEN_KEY_PASSPHRASE", "another")
    assert "passphrase does not open" in command(*signing)[1]


def test_a_signature_belongs_to_one_pack(pack, job, sign):
    name, other = sign("Risk", "approve").file, job.build("other").folder
    shutil.copy(pack / name, other)
    assert "signs another pack" in reportgen.verify(other)[0]


def test_removing_a_signature_that_a_later_one_saw_is_noticed(pack, sign):
    rejection = sign("Legal", "reject")
    sign("Risk", "approve")
    (pack / rejection.file).unlink()
    assert reportgen.verify(pack) == [f"{rejection.file} is missing, though a later signature names it"]


def test_a_damaged_pack_is_not_signed(pack, sign):
    (pack / "pack.html").write_text("edited")
    with pytest.raises(InputError, match=r"pack\.html was changed"):
        sign("Risk", "approve")


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs OpenSSL")
def test_openssl_makes_the_key_and_checks_the_signature(pack, tmp_path):
    def openssl(line):
        return subprocess.run(["openssl", *line.split()], cwd=tmp_path, capture_output=True).returncode

    assert openssl("genpkey -algorithm ed25519 -out key") == openssl("pkey -in key -pubout -out key.pub") == 0
    name = reportgen.sign(pack, key=tmp_path / "key", name="Zoë 王", role="Risk", decision="approve").file
    assert reportgen.verify(pack, require="Risk", keys={"Risk": tmp_path / "key.pub"}) == []
    fields = json.loads((pack / name).read_bytes())
    (tmp_path / "proof").write_bytes(bytes.fromhex(fields.pop("signature")))
    for decision, code in (("approve", 0), ("reject", 1)):
        (tmp_path / "signed").write_text(json.dumps({**fields, "decision": decision}, indent=2, sort_keys=True) + "\n")
        assert openssl("pkeyutl -verify -pubin -inkey key.pub -rawin -in signed -sigfile proof") == code
