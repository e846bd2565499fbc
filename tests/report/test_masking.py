"""Contact details never reach a report by default."""

import pytest

from tweetsent.report import summarise
from tweetsent.report.excerpts import MAX_TEXT_LENGTH
from tweetsent.report.masking import mask_contacts

POST = "mail jane.doe@example.org or call 555-0142 https://example.org/reset?token=abc123 awful"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (POST, "mail [email] or call [phone] https://example.org/reset?… awful"),
        ("é.o'neil+x@bücher.example, jane＠example.org.", "[email], [email]."),
        ("jane [at] example [dot] org", "[email]"),
        ("5550142@example.org", "[email]"),
        ("https://example.org/u/jane%40example.org", "https://example.org/u/[email]"),
        ("555.0142/555.0143", "[phone]"),
        ("mailto:jane@example.org", "mailto:[email]"),
        ("+44 (0)20 7946 0958 or (212) 555-0142.", "[phone] or [phone]."),
        ("06.12.34.56.78, 07700900123, tel555-0142", "[phone], [phone], tel[phone]"),
        ("電話０３－１２３４－５６７８", "電話[phone]"),
        ("example.org/a?id=7 example.org?id=7", "example.org/a?… example.org?…"),
        ("https://example.org/#access_token=abc", "https://example.org/?…"),
        ("https://wa.me/15550100142?text=hi", "https://wa.me/[phone]?…"),
        ("https://example.org/u/jane@example.org", "https://example.org/u/[email]"),
        ("https://jane:secret@example.org/a", "https://jane:[email]/a"),
    ],
)
def test_masks_contact_details(text, expected):
    assert mask_contacts(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "@sam @sam@town.social @user12345678 @sam.bsky.social f*@k",
        "on 2024-03-15, 15.03.2024, 20240315 or 2024-03-15 12:30, season 2019-2020",
        "flight 1234 at 10:30 cost $1234567 or 1,000,000 or 1 000 000",
        "really?yes. Seen https://t.co/a1? Or example.com?!",
        "https://example.org/videos/280033456166986#reply, id 1700000000000000001",
        "Daily (24.01.2020), on Feb 24 2020 10:38AM",
    ],
)
def test_leaves_other_text_unchanged(text):
    assert mask_contacts(text) == text


def test_tables_and_page_are_masked():
    texts = [POST, "it is not jane.doe@example.org, bad", "awful jane.doe&#64;example.org", "good"]
    posts = {"text": texts, "contact": ["jane.doe@example.org", "555-0142", "", ""]}
    summary = summarise(posts, by="contact", title="For jane.doe@example.org")
    examples = summary.examples["negative"]
    shown = summary.html() + str(summary.phrases.to_pylist()) + str([e.text for e in examples])
    assert [secret for secret in ("jane", "555-0142", "abc123") if secret in shown] == []
    assert len(examples) == 3
    for example in examples:
        assert {"awful", "bad"} & {span.text for span in example}
        assert all(example.text[span.start : span.end] == span.text for span in example)


def test_address_at_the_truncation_point_is_masked():
    text = "awful".ljust(MAX_TEXT_LENGTH - 6) + "jane.doe@example.org"
    assert summarise([text]).examples["negative"][0].text.endswith(" [email]…")


def test_show_contacts_disables_masking():
    assert summarise([POST], show_contacts=True).examples["negative"][0].text == POST


@pytest.mark.parametrize("flags", [[], ["--show-contacts"]])
def test_command_masks_unless_told_not_to(run_cli, tmp_path, flags):
    (tmp_path / "a.csv").write_text(f"id,text\n1,{POST}\n")
    assert run_cli("report", "a.csv", "-o", "r.html", *flags)[0] == 0
    assert ("abc123" in (tmp_path / "r.html").read_text("utf-8")) == bool(flags)
