"""The sections in which a pack tells its reader what it is tied to."""

from collections.abc import Iterator

from reportgen.results import Results, Section, Sentence, Table
from reportgen.wording import series

SECTION_IDS = ("revision", "record")


def with_record(results: Results) -> Iterator[Section]:
    if results.provenance.get("revises"):
        yield _revision(results)
    for section in results.sections:
        yield section
        if section.id == "hashes":
            yield _record(results)


def _revision(results: Results) -> Section:
    earlier = results.provenance["revises"]
    text = (
        f"This is revision {earlier['revision']}, which amends pack {earlier['id']}. Nothing was measured again: every "
        f"figure dates from {earlier['measured'][:10]}. Signatures on the earlier pack do not carry over."
    )
    rows = {
        "Answers added or changed": series(earlier["declarations"], most=30),
        "Acceptances added or changed": series(earlier["accepted"], most=30),
        "Earlier verdict": earlier["verdict"].replace("_", " ").capitalize(),
    }
    table = Table("", ("Item", "Detail"), tuple(row for row in rows.items() if row[1]), widths=(3, 6))
    return Section(id="revision", chapter="changes", title="Revision", answer=(Sentence(text),), blocks=(table,))


def _record(results: Results) -> Section:
    ties = results.provenance
    rows = {
        "Spec": ties.get("spec"),
        "Keys given in Python": series(ties.get("overridden", ())),
        "Git commit": ties.get("git_commit"),
        "Ledger entry": ties.get("ledger"),
    }
    if policy := ties.get("policy"):
        rows[f"Policy: {policy['name']}"] = policy["sha256"]
    for name, label in (("previous", "Previous pack"), ("revises", "Amended pack")):
        if link := ties.get(name):
            rows[f"{label}: {link['id']}"] = link["digest"]
    rows["Software"] = ", ".join(f"{name} {version}" for name, version in ties.get("libraries", {}).items())
    text = (
        "The file manifest.json holds the hash of every input and every file of this pack. The command “reportgen "
        "verify” checks the files against it and lists any digital signatures. Unless it is signed with a key that you "
        "trust, that shows only that the files agree with each other, not who made them."
    )
    table = Table("", ("Item", "Hash or version"), tuple((k, v) for k, v in rows.items() if v), widths=(3, 6))
    return Section(id="record", chapter="annex", title="How to check this pack", blocks=(Sentence(text), table))
