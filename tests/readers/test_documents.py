"""Documents that LibreOffice and Chromium made, by documents/sources/make.sh. No reader may tell the word UNSEEN."""

import io
import re
import zipfile
from email.message import EmailMessage
from pathlib import Path

import pypdfium2
import pytest
from small_files import memories, one, read_all, utc, write

from indexer.readers import documents
from indexer.readers.source_file import SpoiltError
from indexer.redaction import Redactor
from indexer.text.chunking import chunk

FILES = {path.name: path.read_bytes() for path in (Path(__file__).parent / "documents").glob("*.*")}
RENT = "| Plot | Trees | Rent |\n|-|-|-|\n| North field | Pears | 420 |\n| River strip | Quinces | 180 |"


def parts(root, name):
    return memories(root, name, FILES[name])


@pytest.mark.parametrize("name", sorted(FILES.keys() - {"locked.pdf", "scan.pdf"}))
def test_what_is_hidden_deleted_or_only_frames_the_page_is_not_told(tmp_path, name):
    text = "\n".join(each.text for each in parts(tmp_path, name))
    assert text and "UNSEEN" not in text and "DELETED" not in text


def test_word_keeps_its_headings_table_title_and_date(tmp_path):
    (lease,) = parts(tmp_path, "lease.docx")
    assert (lease.id, lease.title, lease.created) == ("lease.docx", "Orchard lease", utc(2025, 3, 14, 9))
    assert lease.text.startswith("# Terms\n\n## Rent\n\n") and RENT in lease.text and "DB_PASSWORD=" in lease.text
    assert one(tmp_path, "2024-01-05 lease.docx", FILES["lease.docx"]).created == utc(2024, 1, 5)


def test_a_page_of_a_pdf_stays_under_its_headings(tmp_path):
    first, second = parts(tmp_path, "lease.pdf")
    assert (first.id, second.id) == ("lease.pdf:page-1", "lease.pdf:page-2")
    assert RENT in first.text
    assert second.text == "# Terms\n\n## Ending\n\nEither side may end it with three months' notice. [PRIVATE]"
    assert chunk(second)[0].heading == "Orchard lease (page 2)"


def test_a_page_reads_alike_saved_and_printed(tmp_path):
    (saved,), printed = parts(tmp_path, "pruning.html"), parts(tmp_path, "pruning.pdf")
    assert (saved.title, saved.created) == ("Pruning guide", utc(2025, 2, 1))
    together = printed[0].text + printed[1].text.removeprefix("# Pruning guide")
    assert together == saved.text.replace("| --- | --- |", "|-|-|")
    assert "| Tree | Month |\n|-|-|\n| Quince | January |" in together and "saw_blade" in together


def test_what_only_seems_hidden_or_a_menu_is_read(tmp_path):
    page = """<style>.tab { display: none } .tab.open { display: block }</style><p class="tab open">Open daily.
    <div style="font-size: 0"><p style="font-size: 14px">Free delivery.</div><div class="menu">Pear tart, 4.50</div>
    <div class="top-menu"><a href="/">Home</a> | <a href="/shop">Shop</a></div>"""
    assert one(tmp_path, "cafe.html", page).text == "Open daily.\n\nFree delivery.\n\nPear tart, 4.50"


@pytest.mark.parametrize("filtered", [True, False])
def test_a_hidden_row_is_read_only_if_a_filter_hides_it(tmp_path, filtered):
    packed, ending = io.BytesIO(), b"</sheetData>" + b'<autoFilter><filterColumn colId="0"/></autoFilter>' * filtered
    with zipfile.ZipFile(io.BytesIO(FILES["stock.xlsx"])) as source, zipfile.ZipFile(packed, "w") as target:
        for name in source.namelist():
            xml = re.sub(rb'(<row r="4"[^>]*hidden=)"false"', rb'\1"true"', source.read(name))
            target.writestr(name, xml.replace(b"</sheetData>", ending))
    assert ("Pears" in memories(tmp_path, "stock.xlsx", packed.getvalue())[0].text) == filtered


def test_slides_and_sheets_are_named(tmp_path):
    slides = [(each.title, each.text.split()[-1]) for each in parts(tmp_path, "plan.pptx")]
    assert slides == [("Harvest plan (slide 1)", "Monday."), ("Harvest plan (slide 3)", "crates.")]
    store, tools = parts(tmp_path, "stock.xlsx")
    assert (store.id, tools.title) == ("stock.xlsx:sheet-Cold-store", "stock (sheet Tools)")
    assert store.text == "# Stock in autumn\n\n| Fruit | Crates | Picked |\n|-|-|-|\n| Pears | 42 | 2025-09-20 |"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ('Sorte,Preis\nÄpfel für Müller,"1,50"\n', "utf-8"),
        ("sep=;\r\nSorte;Preis\r\nÄpfel für Müller;1,50\r\n", "cp1252"),
        ("Preise, netto;;\n\nSorte;Preis;\n;;\nÄpfel für Müller;1,50;\n", "utf-8-sig"),
        ("```csv\nSorte;Preis\nÄpfel für Müller;1,50\n```\n", "utf-8"),
        ("Sorte\tPreis\nÄpfel für Müller\t1,50", "utf-16"),
    ],
)
def test_a_table_as_people_save_it(tmp_path, text, encoding):
    table = one(tmp_path, "prices.csv", text.encode(encoding)).text.removeprefix("# Preise, netto\n\n")
    assert table == "| Sorte | Preis |\n|-|-|\n| Äpfel für Müller | 1,50 |"


def test_the_lines_above_a_statements_header_are_not_its_header(tmp_path):
    text = one(tmp_path, "a.csv", b"Account;Savings\nOwner;Ann\n\nDay;Payee;Sum\n1;Mill;3\n2;Vet;4").text
    assert text.startswith("# Account Savings\n\nOwner Ann\n\n| Day | Payee | Sum |\n|-|-|-|")


def test_a_column_of_passwords_is_masked_to_its_end(tmp_path):
    rows = "".join(f"site{at},ann,Plum{at}cake\n" for at in range(300))
    assert "cake" not in Redactor().text(one(tmp_path, "logins.csv", f"name,username,password\n{rows}".encode()).text)


@pytest.mark.parametrize(("body", "subtype"), [("Grüße: Montag", "plain"), ("<p>Grüße: Montag<i hidden>no", "html")])
def test_an_e_mail(tmp_path, body, subtype):
    mail = EmailMessage()
    mail["From"], mail["Subject"], mail["Date"] = "Jörg <j@farm.example>", "Käufer", "Mon, 3 Mar 2025 10:00:00 +0100"
    mail.set_content(body, subtype=subtype, charset="iso-8859-1", cte="quoted-printable")
    mail.add_attachment(b"x", "application", "pdf", filename="offer.pdf")
    found = one(tmp_path, "2026-01-01.eml", bytes(mail))
    assert (found.title, found.author, found.created) == ("Käufer", "Jörg", utc(2025, 3, 3, 9))
    assert found.text.split() == ["Grüße:", "Montag", "From:", "Jörg", "<j@farm.example>", "Attached:", "offer.pdf"]


def claiming_to_be_huge():
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("word/document.xml", "<a/>")
        archive.filelist[0].file_size = 2**30
    return packed.getvalue()


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("locked.pdf", FILES["locked.pdf"], "encrypted"),
        ("scan.pdf", FILES["scan.pdf"], "no text, as in a scan"),
        ("cut.pdf", FILES["lease.pdf"][:3000], "damaged"),
        ("cut.docx", FILES["lease.docx"][:3000], "damaged"),
        ("huge.docx", claiming_to_be_huge(), "unpacks to over 256 MB"),
        ("app.html", b"<div id=app></div><script>start()</script>", "no text"),
        ("old.doc", b"x", "save it as PDF"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_names_the_cause(tmp_path, name, data, cause):
    with pytest.raises(SpoiltError, match=cause):
        read_all(tmp_path, name, data)


def test_scanned_pages_among_others_are_named(tmp_path):
    both = pypdfium2.PdfDocument(FILES["lease.pdf"])
    both.import_pages(pypdfium2.PdfDocument(FILES["scan.pdf"]))
    both.save(saved := io.BytesIO())
    found, (warning,) = read_all(tmp_path, "both.pdf", saved.getvalue())
    assert len(found) == 2 and "from page 3 on" in warning


@pytest.mark.parametrize(("code", "fate"), [(b"__import__('os')._exit(1)", "crashed"), (b"while 1: pass", "took over")])
def test_a_parser_that_crashes_or_hangs_stops_no_other_file(tmp_path, monkeypatch, code, fate):
    with monkeypatch.context() as patched, pytest.raises(SpoiltError, match=fate):
        patched.setattr(documents, "SECONDS", 0.1 if fate == "took over" else 60)
        documents.CHILD.convert("builtins:exec", code)
    assert one(tmp_path, "a.csv", b"a,b\n1,2").text.endswith("| 1 | 2 |")


def test_a_folder_of_documents_is_searched_and_a_hit_opens_its_page(memory, project):
    for name in ("lease.pdf", "plan.pptx", "locked.pdf"):
        write(project, f"papers/{name}", FILES[name])
    write(project, "papers/old.md", "I think that the notice is one month.")
    memory.index("papers")
    hit = memory.search("how many months notice to end the lease").hits[0]
    assert hit.title == "Orchard lease (page 2)"
    assert "three months" in memory.get(hit.id).text and "three months" in memory.get(f"{hit.path}:{hit.line}").text
    told = memory.context("how many months notice to end the lease").text
    assert "three months" in told and "lease.pdf:page-2" in told
    assert memory.search("locked").hits[0].id == "papers/locked.pdf"
    assert "swordfish91" not in memory.get("papers/lease.pdf:page-1").text
