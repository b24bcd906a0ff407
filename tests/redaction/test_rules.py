from random import Random

import pytest

from eval.redaction import PREFIXED, fill, pem
from indexer.redaction import Redactor
from indexer.redaction.patterns import RULES
from indexer.redaction.rule import compiled

gate = Redactor()
KEY = fill("{a32}", Random(1))
SHA = fill("{h40}", Random(2))
DIGEST = fill("{h64}", Random(3))
UUID = "3f2b8c1e-9a47-4d65-b0e2-71c5d8a9f406"


def test_the_table_has_at_least_fifty_kinds_and_all_of_it_compiles():
    assert len({rule.kind for rule in RULES}) >= 50
    assert all(compiled(rule.pattern).programsize for rule in RULES)


@pytest.mark.parametrize(
    "text",
    [
        f"Fixed in {SHA}, see {SHA[:7]}.",
        f"The token bug was fixed in commit {SHA}.",
        f"The API key leaked in {SHA}",
        f"image: app@sha256:{DIGEST}",
        f"cache_key: {DIGEST}",
        f"key: {UUID}",
        f"The secret's id is {UUID}",
        f"idempotency_key = '{KEY}'",
        f"next_page_token={KEY}",
        f"public_key: {KEY}",
        f"A random name such as {KEY} means nothing alone.",
        "risk-based-access-control-policy and task-management-system-design-notes",
        "sk-learn-pipeline-for-text-classification",
        "apiKey: env.API_KEY",
        "apiKey: process.env.OPENAI_API_KEY,",
        "password = os.environ['DB_PASSWORD']",
        "password = get_password(user)",
        "password = form.password",
        "connect(user=user, password=password)",
        "self.password = hashed_password",
        "password: str",
        "token = b64encode(userpass).decode()",
        "auth = (self.auth[0], name)",
        'TOKEN_HEADER_KEY = "X-Access-Token"',
        '{"prompt_tokens":11,"completion_tokens":18}',
        "    secrets=None,\n    timeout=self._idle_timeout,\n",
        "A request is identified by `context` alone.",
        "password: Optional[str] = None",
        'password = input("Password: ").strip() or "x"',
        "DB_PASSWORD=$DB_PASSWORD",
        'DB_PASSWORD="${DB_PASSWORD:-}"',
        "PASSWORD=$(pass show db)",
        "token: ${{ secrets.GITHUB_TOKEN }}",
        'password: "{{ vault_db_password }}"',
        "password: <your password>",
        "password=********",
        "API_KEY=your-api-key-here",
        "API_KEY=",
        "GITHUB_TOKEN=ghp_" + "x" * 36,
        "SLACK_TOKEN=xoxb-your-bot-token",
        "Authorization: Bearer $TOKEN",
        "Authorization: Bearer <token>",
        "Use Bearer authentication, or Basic authentication.",
        "postgres://user:password@localhost/db",
        "postgres://app:${DB_PASSWORD}@db.example.org/shop",
        "http://localhost:3000/@alice",
        "password_file: /run/secrets/db_password",
        "PASSWORD_MIN_LENGTH=12",
        "max_tokens: 4096, token_count=123456",
        "secretName: tls-cert-2",
        "tokenizer = 'bert-base-uncased'",
        "The password is stored in 1Password, and the password hash is SHA-256.",
        "The password was changed on 2026-01-05.",
        "Password: required for all admin pages",
        "All 120 tests pass: 100%",
        "mysql -u root -p shop",
        "mysql --port=3306 -u root -p",
        "docker run -p 8080:80 app; mkdir -p src/app2",
        "docker run -u app -p 127.0.0.1:8080:80 app",
        f"The token bug is fixed by\n{SHA}",
        "https://example.org/reset/password-and-email-settings?key=release-notes-2026",
        "Log in with Google / GitHub",
        "git@github.com:org/repo.git",
        "ssh://git@example.org:2222/org/repo.git",
        "deploy@example.org:apps/shop.git",
        "scp a.txt deploy@example.org:/srv/",
        "ssh -i id.pem ubuntu@box.example.org",
        "react@18.2.0, @types/node@20.1.0-rc.final, logo@2x.png, actions/checkout@v4",
        'DYLD_LIBRARY_PATH=$PWD python3 -c "import sqlite3"',
        'The password is "too short", it says.',
        "password: unchanged",
        "The password is mandatory.",
        "Ask bob42 for the password.",
        "The secret was created by user jdoe42.",
        f"API key ID: {KEY}",
        f"![The token page](https://example.org/assets/{KEY}.png)",
        "pin the version to 20240315",
        "version 10.0.19041.1 and 2026.4.10",
        "The file starts with -----BEGIN PRIVATE KEY----- followed by base64.",
        "-----BEGIN PRIVATE KEY-----\n...\n-----END PRIVATE KEY-----",
        "ASIAPACIFIC, hf_hub_download, npm_config_registry and pypi-publish-trusted-action",
    ],
)
def test_what_is_not_a_secret_survives(text):
    assert gate.text(text) == text


@pytest.mark.parametrize(
    ("place", "secret", "kind"),
    [
        ("DB_PASSWORD=§ make run", "swordfish", "secret"),
        ('password = "§"  # old', "correct horse battery staple", "secret"),
        ('password = "§"', 'a\\"b c', "secret"),
        ("password: §\nuser: bob", "swordfish", "secret"),
        ("password: §", "SuperSecretValue", "secret"),
        ("password=§ and more", "Grüße2026", "secret"),
        ("The password is `§`.", "swordfish", "secret"),
        ("the wifi password is §, by the way", "hunter2", "secret"),
        ("密码是§，请保存", "hunter22", "secret"),
        ("API_TOKEN=§", "abcdefgh", "secret"),
        ('api_key = "§"', "averylongsecretvalueinwords", "secret"),
        ("token=§&page=2", KEY, "secret"),
        ("token=§ end", KEY * 30, "secret"),
        ('token="§" end', KEY * 30, "secret"),
        ('{"token": "§', KEY, "secret"),
        ("HEROKU_API_KEY=§", UUID, "secret"),
        ("if password == '§':", "hunter2", "secret"),
        ("Authorization: Bearer §", SHA, "bearer-token"),
        ("postgres://app:§@db.example.org/shop", "p@ss:w0rd", "url-password"),
        ("https://§@example.org/repo.git", SHA, "url-password"),
        ("mysql -u root -p§ shop", "swordfish", "password"),
        ("ENV['MAIL_SECRET'] ||= '§'", SHA, "secret"),
        ("https://example.org/maps?lat=1&key=§&zoom=2", UUID, "secret"),
        ("https://§@errors.example.org/14", UUID, "url-password"),
        (" name | api_key\n------+--------\n cron | §", KEY, "secret"),
        ("ana: what is the password?\nbob: §", "otter482", "secret"),
        ("Log in to staging as admin / § first.", "otter482", "password"),
        ("<name>db.ConnectionPassword</name>\n<value>§</value>", "otter482", "secret"),
        ('<string name="maps_api_key" translatable="false">§</string>', SHA, "secret"),
        ("||System||Password||\n|ci|§|", "otter482", "secret"),
        ('variable "db_password" {\n  default = "§"\n}', "swordfish", "secret"),
        ("creds for grafana are admin:§", "otter482", "secret"),
        ('The passphrase is "§".', "my old red kettle", "secret"),
        ("the PIN for the door is §", "4821", "password"),
        ("Hasło do bazy to §", "otter482", "secret"),
        ("登录密码为§。", "otter482", "secret"),
        ("JIRA_TOKEN=§", "abcdefgh", "secret"),
        ("DB_PASSWORD_TEST=§", "swordfish", "secret"),
        ("the wifi password is § ok", "blue-tiger-42", "secret"),
        ("the wifi password is § ok", "12345678", "password"),
        ("bindpw §", "otter482", "secret"),
        ("somectl -U ops -P § status", "otter482", "secret"),
        ("The password for web01 is §, and the host is build42.", "otter482", "secret"),
        ("| db01 | root | § | rotated |", "otter482", "secret"),
        ("§ (the old token)", KEY, "secret"),
        ("try § and tell me", "Otter2024!", "secret"),
        ("the password is § now", "q7(Vd2,x!Lp9", "secret"),
        ("Door code §", "4821", "password"),
        ("The password on the PDF is §.", "otterlantern", "secret"),
        ("ab12cd " * 99 + "and § is the password", "otter482", "secret"),
        ("Write to §.", "ana.lópez+x@mail.example.org", "email"),
        ("<§>", "o'neil@example.org", "email"),
        ("§: please review", "ana@example.org", "email"),
        ("hi\\n§", "ana@example.org", "email"),
        ("?to=§&x=1", "ana%40example.org", "email"),
        ("the key starts §…", PREFIXED["GitHub classic"](Random(4))[:16], "github-token"),
        ("the key starts §...", PREFIXED["Anthropic"](Random(4))[:30], "anthropic-key"),
        ("GITHUB_TOKEN=§", PREFIXED["GitHub classic"](Random(4)), "github-token"),
    ],
)
def test_exactly_the_secret_is_masked(place, secret, kind):
    scan = gate.scan(place.replace("§", secret))
    assert scan.text == place.replace("§", f"[REDACTED:{kind}]")
    assert scan.masked == {kind: 1}


@pytest.mark.parametrize("kept", [slice(None), slice(3), slice(2, None)], ids=["whole", "no end", "no start"])
def test_a_private_key_keeps_its_lines_and_the_prose_around_it(kept):
    lines = pem(Random(5))[kept]
    masked = gate.text("\n".join(["Before.", *lines, "After that we left."]))
    assert masked == "Before.\n[REDACTED:private-key]" + "\n" * len(lines) + "After that we left."


def test_a_secret_cannot_pose_as_a_mask():
    token = PREFIXED["Pulumi"](Random(6))
    assert token not in gate.text(f"[REDACTED:{token}]")


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("Paid with 4539 1488 0343 6467.", "Paid with [REDACTED:card]."),
        ("my card number is 4539148803436467", "my card number is [REDACTED:card]"),
        ("order 4539148803436467, card 4242 4242 4242 4242, years 2021 2022 2023 2025", None),
    ],
)
def test_card_numbers(text, masked):
    assert Redactor().text(text) == (masked or text)
