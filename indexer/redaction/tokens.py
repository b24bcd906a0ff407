"""Credentials and private keys that can be told by their own shape, wherever they stand."""

from collections.abc import Iterator

from indexer.redaction.rule import START, Match, Rule, Span, captured, text_of
from indexer.redaction.values import holds_key_material, is_dummy_token

ALNUM = "[A-Za-z0-9]"
HEX = "[0-9a-fA-F]"
URLSAFE = "[A-Za-z0-9_-]"
BASE64 = "[A-Za-z0-9+/=_-]"
DOTTED = rf"(?:\.{URLSAFE}+)*"

_LABEL = "[A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?"
_BEGIN = f"-{{3,}} ?BEGIN{_LABEL} ?-{{3,}}"
_END = f"-{{3,}} ?END{_LABEL} ?-{{3,}}"
# What separates a key's lines once it is pasted into JSON, source code, a comment, a quotation or a diff.
_GAP = r"""(?:[\s"'`,+>#*|-]|//|\\+[nr"]?)"""
_HEADER = r"(?:Proc-Type|DEK-Info|Version|Comment|Hash|Charset): [^\n\\]*"
_CHAR = r"(?:[A-Za-z0-9+/=]|\\/)"
# Longer than nearly all words, so that the prose after a cut-off key is not taken for more of it.
_LINE = f"{_CHAR}{{20,}}"
_SHORT = f"{_CHAR}+"

PRIVATE_KEYS = (
    Rule(
        "private-key",
        "PRIVATE KEY",
        f"({_BEGIN}(?:{_GAP}|{_HEADER}|{_CHAR}|[.:])*?{_END})",
        captured(holds_key_material),
    ),
    Rule(
        "private-key",
        "PRIVATE KEY",
        rf"({_BEGIN}(?:{_GAP}|{_HEADER})*{_CHAR}{{8,}}(?:{_GAP}+{_LINE})*(?:{_GAP}+[A-Za-z]*[0-9+/=]{_SHORT})?)",
        captured(holds_key_material),
    ),
    Rule("private-key", "PRIVATE KEY", f"((?:{_LINE}{_GAP}+)+(?:{_SHORT}{_GAP}+){{0,2}}{_END})"),
    # The first bytes of an OpenSSH key, an RSA key (PKCS #1 and #8) and any PEM key, each in base64.
    Rule(
        "private-key",
        "b3BlbnNzaC1rZXktdjE|IBAAK[BC]|IBADANBgkq|LS0tLS1CRUdJTi",
        "((?:b3BlbnNzaC1rZXktdjE|MII...IBAAK[BC]|MII...IBADANBgkq"
        f"|LS0tLS1CRUdJTiB(?:QUklWQVRF|SU0EgUFJJVkFU|FQyBQUklWQVRF|PUEVOU1NIIFBS)){_SHORT}(?:{_GAP}+{_LINE})*)",
    ),
    Rule(
        "private-key",
        "Private-Lines",
        rf"Private-Lines: \d+\s+({_LINE}(?:\s+{_LINE})*(?:\s+[A-Za-z]*[0-9+/=]{_SHORT})?)",
    ),
)


def _locate(match: Match) -> Iterator[Span]:
    if not is_dummy_token(text_of(match[b"body"])):
        yield match.span(1)


def token(kind: str, prefix: str, body: str, before: str = "") -> Rule:
    """Make the rule for a prefix and a body. `before=START` is for a prefix that could be the end of a word."""
    return Rule(kind, prefix, f"{before}((?:{prefix})(?P<body>{body}))", _locate)


# Bodies have no upper limit, since vendors lengthen them. Behind a prefix that means nothing else,
# the lower limit is far below the real length, so that a cut-off token is masked too.
TOKENS = (
    # Forges, CI and package registries
    token("github-token", "gh[pousr]_", rf"(?:\d+_eyJ{URLSAFE}+{DOTTED}|{ALNUM}{{8,}})", START),
    token("github-token", "gh[pousr]_", f"{ALNUM}{{30,}}"),
    token("github-fine-grained-token", "github_pat_", r"\w{12,}"),
    token("gitlab-token", "gl(?:pat|rt|ptt|cbt|dt|ft|imt|oas|soat|agent|ffct)-", f"{URLSAFE}{{10,}}{DOTTED}"),
    token("gitlab-runner-token", "GR1348941", f"{URLSAFE}{{12,}}"),
    token("atlassian-token", "AT[AC]TT3", f"{BASE64}{{16,}}"),
    token("bitbucket-password", "ATBB", f"{ALNUM}{{24,}}", START),
    token("circleci-token", "CCI(?:PAT|PRJ)_", r"\w{16,}"),
    token("buildkite-token", "bk(?:ua|ct)_", f"{URLSAFE}{{24,}}"),
    token("sonar-token", "sq[upa]_", f"{HEX}{{32,}}"),
    token("sourcegraph-token", "sgp_", r"\w{32,}"),
    token("npm-token", "npm_", f"{ALNUM}{{20,}}"),
    token("pypi-token", "pypi-", f"{URLSAFE}{{20,}}"),
    token("rubygems-key", "rubygems_", f"{HEX}{{20,}}"),
    token("nuget-key", "oy2", "[a-z0-9]{43,}", START),
    token("clojars-token", "CLOJARS_", f"{ALNUM}{{30,}}"),
    token("docker-token", "dckr_[po]at_", f"{URLSAFE}{{10,}}"),
    token("artifactory-token", "AKCp|cmVmdGtu", f"{ALNUM}{{50,}}"),
    # Clouds and hosting
    token("aws-access-key", "AKIA|ASIA|ABIA|ACCA", "[A-Z0-9]{16,}", START),
    token("aws-access-key", "AKIA", "[A-Z0-9]{8,}", START),
    token("aws-bedrock-key", "ABSK|bedrock-api-key-", f"{BASE64}{{40,}}", START),
    token("aws-session-token", "IQoJb3JpZ2lu|FwoGZXIvYXdz", f"{BASE64}{{20,}}"),
    token("google-api-key", "AIza", f"{URLSAFE}{{12,}}"),
    token("google-oauth-token", r"ya29\.", f"(?:c\\.)?{URLSAFE}{{16,}}{DOTTED}"),
    token("google-refresh-token", "1//0", f"{URLSAFE}{{30,}}", START),
    token("google-client-secret", "GOCSPX-", f"{URLSAFE}{{10,}}"),
    Rule("azure-client-secret", r"\dQ~", r"([\w~.-]{3}\dQ~[\w~.-]{30,}[\w~-])"),
    token("alibaba-access-key", "LTAI", f"{ALNUM}{{12,}}", START),
    token("tencent-secret-id", "AKID", f"{ALNUM}{{32,}}", START),
    token("digitalocean-token", "do[opr]_v1_", f"{HEX}{{12,}}"),
    token("heroku-key", "HRKU-", f"{URLSAFE}{{16,}}"),
    token("fly-token", "fo1_|fm[12][ar]?_", f"{BASE64}{{40,}}", START),
    token("netlify-token", "nf[pcoub]_", f"{ALNUM}{{32,}}", START),
    token("vercel-token", "vc[pkiar]_", f"{ALNUM}{{24,}}", START),
    token("render-key", "rnd_", f"{ALNUM}{{24,}}", START),
    token("tailscale-key", "tskey-", f"{URLSAFE}{{16,}}"),
    token("pulumi-token", "pul-", f"{HEX}{{32,}}"),
    Rule("terraform-token", r"\.atlasv1\.", rf"({ALNUM}{{14}}\.atlasv1\.{BASE64}{{16,}})"),
    # Secret managers
    token("vault-token", r"hv[sbr]\.", f"{URLSAFE}{{20,}}"),
    token("doppler-token", r"dp\.(?:pt|st|ct|sa|scim|audit)\.", rf"(?:[\w-]+\.)?{ALNUM}{{20,}}"),
    token("1password-token", "ops_eyJ", f"{BASE64}{{20,}}"),
    token("age-key", "AGE-SECRET-KEY-1", "[A-Z0-9]{12,}"),
    # Models
    token("anthropic-key", "sk-ant-", f"{URLSAFE}{{12,}}"),
    token("openrouter-key", "sk-or-v1-", f"{ALNUM}{{12,}}"),
    token("openai-key", "sk-(?:proj|svcacct|admin)-", f"{URLSAFE}{{10,}}"),
    token("api-key", "sk-", f"{URLSAFE}{{20,}}", START),
    token("huggingface-token", "hf_|api_org_", f"{ALNUM}{{20,}}", START),
    token("groq-key", "gsk_", f"{ALNUM}{{20,}}"),
    token("xai-key", "xai-", f"{ALNUM}{{24,}}"),
    token("perplexity-key", "pplx-", f"{ALNUM}{{20,}}"),
    token("replicate-token", "r8_", f"{ALNUM}{{30,}}", START),
    token("nvidia-key", "nvapi-", f"{URLSAFE}{{24,}}"),
    token("langsmith-key", "lsv2_(?:pt|sk)_", r"\w{16,}"),
    token("pinecone-key", "pcsk_", r"\w{20,}"),
    token("tavily-key", "tvly-", f"{URLSAFE}{{20,}}"),
    token("project-key", "proj_|prjsec_", f"{ALNUM}{{20,}}", START),
    # Payments and shops
    token("stripe-key", "[sr]k_(?:live|test|prod)_", f"{ALNUM}{{8,}}", START),
    token("webhook-secret", "whsec_", f"{BASE64}{{10,}}"),
    token("square-token", "sq0(?:atp|csp)-", f"{URLSAFE}{{16,}}"),
    token("braintree-token", r"access_token\$(?:production|sandbox)\$", rf"\w+\${HEX}{{16,}}"),
    token("shopify-token", "shp(?:at|ca|pa|ss)_", f"{HEX}{{12,}}"),
    # Messages
    token("slack-token", r"(?:xoxe\.)?xox[abeprsc]-|xapp-", "[A-Za-z0-9-]{10,}"),
    token("slack-webhook", r"hooks\.slack\.com/(?:services|workflows|triggers)/", "[A-Za-z0-9/]{20,}"),
    token("discord-webhook", r"discord(?:app)?\.com/api/webhooks/", rf"\d+/{URLSAFE}{{16,}}"),
    token("teams-webhook", r"webhook\.office\.com/webhookb2/", r"[\w@/-]{40,}"),
    Rule("telegram-token", r"\d:AA", rf"(\d{{8,}}:AA{URLSAFE}{{30,}})"),
    token("twilio-key", "SK[0-9a-f]", "[0-9a-f]{31,}", START),
    token("sendgrid-key", r"SG\.", rf"{URLSAFE}{{16,}}\.{URLSAFE}{{8,}}", START),
    token("mailgun-key", "key-[0-9a-f]", "[0-9a-f]{31,}", START),
    Rule("mailchimp-key", r"[0-9a-f]-us\d", r"([0-9a-f]{32,}-us\d+)"),
    token("brevo-key", "x(?:key|smtp)sib-", f"{URLSAFE}{{20,}}"),
    # Data and monitoring
    token("databricks-token", "dapi", rf"{HEX}{{32,}}(?:-\d)?", START),
    token("planetscale-token", "pscale_(?:tkn|pw|oauth)_", f"{URLSAFE}{{12,}}{DOTTED}"),
    token("supabase-key", "sbp_|sb_secret_", f"{URLSAFE}{{20,}}", START),
    token("sentry-token", "sntry[su]_", f"{BASE64}{{20,}}"),
    token("grafana-token", "glsa_|glc_|eyJrIjoi", f"{BASE64}{{24,}}"),
    token("new-relic-key", "NR(?:AK|II|AA)-", f"{URLSAFE}{{16,}}"),
    token("dynatrace-token", r"dt0[cs]\d\d\.", rf"{ALNUM}{{8,}}\.{ALNUM}{{16,}}"),
    token("mapbox-token", r"sk\.eyJ", f"{URLSAFE}{{16,}}{DOTTED}"),
    # Work tools
    token("linear-key", "lin_(?:api|oauth)_", f"{ALNUM}{{12,}}"),
    token("notion-token", "ntn_|secret_", f"{ALNUM}{{40,}}", START),
    token("figma-token", "figd_", f"{URLSAFE}{{16,}}"),
    token("postman-key", "PMAK-", "[0-9a-fA-F-]{20,}"),
    token("hubspot-token", r"pat-(?:na|eu)\d-", "[0-9a-f-]{24,}"),
    Rule("airtable-token", r"\.[0-9a-f]{8}", rf"(pat{ALNUM}{{14}}\.[0-9a-f]{{32,}})"),
    # Standards
    token("jwt", "eyJ", rf"{URLSAFE}{{8,}}\.(?:\.?{URLSAFE}{{4,}}){DOTTED}"),
    token("paseto", r"v[1-4]\.local\.", f"{URLSAFE}{{40,}}{DOTTED}"),
    token("password-hash", r"\$2[abxy]\$", r"\d\d\$[A-Za-z0-9./]{53}"),
    token("password-hash", r"\$argon2(?:id|i|d)\$", r"[\w=,$]+\$[A-Za-z0-9+/$]{24,}"),
)
