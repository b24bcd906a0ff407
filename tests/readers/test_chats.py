"""The exports of Slack and WhatsApp."""

import io
import json
import zipfile

import pytest
from small_files import memories, one, read_all, utc, write

USERS = [{"id": "U1", "name": "ann", "profile": {"real_name": "Ann Lee"}}, {"id": "U2", "name": "bo"}]
FIRST = "1741946400.000100"
DAY = [
    {"type": "message", "subtype": "channel_join", "user": "U2", "ts": "1741940000.000100", "text": "<@U2> joined"},
    {"type": "message", "user": "U1", "ts": FIRST, "thread_ts": FIRST, "text": "<@U2> pears &amp; <#C7|cider>?"},
    {"type": "message", "user": "U1", "ts": "1741946430.000100", "text": "<!here> lunch"},
    {"type": "message", "user": "U2", "ts": "1741946460.0", "thread_ts": FIRST, "text": "<https://a.example|Yes>"},
]


def zipped(members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return packed.getvalue()


def test_slack_has_names_threads_and_times(tmp_path):
    write(tmp_path, "users.json", USERS)
    archive = zipped({"users.json": json.dumps(USERS), "farm/2025-03-14.json": json.dumps(DAY)})
    for found in (
        memories(tmp_path, "farm/2025-03-14.json", DAY),
        memories(tmp_path, "Farm Slack export.zip", archive),
    ):
        assert [(each.author, each.thread, each.text) for each in found] == [
            ("Ann Lee", f"farm/{FIRST}", "@bo pears & #cider?"),
            ("bo", f"farm/{FIRST}", "Yes (https://a.example)"),
            ("Ann Lee", "farm", "@here lunch"),
        ]
        assert (found[0].title, found[0].created.replace(microsecond=0)) == ("#farm", utc(2025, 3, 14, 10))


def chat(stamp):
    said = ["Messages are end-to-end encrypted.", "Ann: Pears at: nine\nor ten", "Bo: <Media omitted>", "Bo: Fine"]
    return "".join(f"{stamp} {text}\n" for text in [*said, "Ann: \u200eimage omitted"])


@pytest.mark.parametrize(
    "stamp",
    [
        "3/14/25, 9:05\u202fPM -",
        "14/03/2025, 21:05 -",
        "14/3/25 9:05 p.\xa0m. -",
        "[14.03.25, 21:05:00]",
        "\u200e[14.3.2025 klo 21.05.00]",
        "14-03-2025 21:05 -",
        "[2025/3/14 下午9:05:00]",
        "2025. 3. 14. 오후 9:05 -",
        "١٤\u200f/٣\u200f/٢٠٢٥، ٩:٠٥ م -",
    ],
)
def test_whatsapp_on_any_phone(tmp_path, stamp):
    found = [(each.author, each.text, each.created, each.line) for each in memories(tmp_path, "farm.txt", chat(stamp))]
    assert found == [("Ann", "Pears at: nine\nor ten", utc(2025, 3, 14, 21, 5), 2), ("Bo", "Fine", found[0][2], 5)]


def test_the_order_of_a_chat_settles_its_dates_or_else_it_says_so(tmp_path):
    text = "12/01/25, 10:00 - Ann: a\n01/02/25, 10:00 - Bo: b\n"
    assert memories(tmp_path, "WhatsApp Chat with Bo.zip", zipped({"_chat.txt": text}))[1].created == utc(
        2025, 2, 1, 10
    )
    _, (warning,) = read_all(tmp_path, "_chat.txt", chat("03/04/25, 10:00 -"))
    assert "ambiguous" in warning


def test_a_log_is_no_chat(tmp_path):
    log = "2025-03-14 10:00 - INFO: up\n2025-03-14 10:01 - WARN: slow\n2025-03-14 10:02 - INFO: down"
    assert one(tmp_path, "server.txt", log).text == log
