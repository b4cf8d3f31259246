import pytest

from reportgen.errors import InputError


def test_a_users_file_replaces_the_built_in_one_in_html_and_pdf(make_results, render, page_texts, tmp_path):
    (tmp_path / "masthead.html").write_text("<h1>House copy of {{ results.title }}</h1>")
    (tmp_path / "custom.css").write_text("h1 { color: #123456 }")
    files = render(make_results(title="<b>Loans</b>"), "html", "pdf", templates=tmp_path)
    assert b"House copy of &lt;b&gt;Loans" in files["pack.html"] and b"#123456" in files["pack.html"]
    assert "House copy of <b>Loans</b>" in page_texts(files["pack.pdf"])[0]
    assert b"House copy" not in render(make_results(), "html")["pack.html"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (b"\n{% if %}", "masthead.html, line 2: Expected an expression"),
        (b"\n\n{{ results.titel }}", "masthead.html, line 3: .*no attribute 'titel'"),
        (b"{{ 1 / 0 }}", "masthead.html, line 1: division by zero"),
        (b"{{ results | shout }}", "No filter named 'shout'"),
        (b"{% include 'absent.html' %}", "there is no template 'absent.html'"),
        (b"{% include '../private.txt' %}", "outside the templates folder"),
        (b"{{ results.__class__.__init__ }}", "unsafe"),
        (b"{{ results.provenance.clear() }}", "unsafe"),
        (b"caf\xe9", "Save it as UTF-8"),
    ],
)
def test_a_broken_template_is_named(make_results, render, tmp_path, source, message):
    (tmp_path / "private.txt").write_text("private")
    (folder := tmp_path / "house").mkdir()
    (folder / "masthead.html").write_bytes(source)
    with pytest.raises(InputError, match=message):
        render(make_results(), "html", templates=folder)


def test_the_same_error_comes_back_from_the_pdf(make_results, render, tmp_path):
    (tmp_path / "masthead.html").write_text("{{ nothing }}")
    with pytest.raises(InputError, match="line 1: 'nothing' is undefined"):
        render(make_results(), "pdf", templates=tmp_path)


def test_a_link_out_of_the_folder_is_not_followed(make_results, render, tmp_path):
    (tmp_path / "private.txt").write_text("private")
    (folder := tmp_path / "house").mkdir()
    (folder / "footer.html").symlink_to(tmp_path / "private.txt")
    with pytest.raises(InputError, match="outside the templates folder"):
        render(make_results(), "html", templates=folder)


def test_a_folder_that_is_missing_or_replaces_nothing_is_refused(make_results, render, tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        render(make_results(), "html", templates=tmp_path / "absent")
    (tmp_path / "mastead.html").touch()
    with pytest.raises(InputError, match=r"replaces a template.*'masthead.html'"):
        render(make_results(), "html", templates=tmp_path)
