"""Made-up secrets, built at run time in the formats that vendors issue. Nothing here reads the rule table."""

import base64
import json
import re
import string
import textwrap
import uuid
from collections.abc import Callable
from random import Random

_ALPHABETS = {
    "a": string.ascii_letters + string.digits,
    "b": string.ascii_letters + string.digits + "+/",
    "u": string.ascii_letters + string.digits + "-_",
    "c": string.ascii_uppercase + string.digits,
    "s": string.ascii_lowercase + string.digits,
    "l": string.ascii_letters,
    "h": "0123456789abcdef",
    "d": string.digits,
    "p": string.ascii_letters + string.digits + "!#%*+-_^~",
}

# `{a36}` is 36 characters of alphabet `a`.
FORMATS = {
    "1Password": "ops_eyJ{a200}",
    "age": "AGE-SECRET-KEY-1{c58}",
    "Airtable": "pat{a14}.{h64}",
    "Alibaba": "LTAI{a20}",
    "Anthropic": "sk-ant-api03-{u93}AA",
    "Artifactory": "AKCp{a69}",
    "Atlassian": "ATATT3xFfGF0{u171}={c8}",
    "AWS access key": "AKIA{c16}",
    "AWS temporary key": "ASIA{c16}",
    "Azure client secret": "{a3}8Q~{u33}{a1}",
    "bcrypt": "$2b$12${a53}",
    "Brevo": "xkeysib-{h64}-{a16}",
    "Buildkite": "bkua_{h40}",
    "CircleCI": "CCIPAT_{a22}_{h40}",
    "Databricks": "dapi{h32}",
    "DigitalOcean": "dop_v1_{h64}",
    "Discord webhook": "https://discord.com/api/webhooks/{d19}/{u68}",
    "Docker": "dckr_pat_{u27}",
    "Doppler": "dp.st.prd.{a43}",
    "Dynatrace": "dt0c01.{c24}.{c64}",
    "Figma": "figd_{u40}",
    "Fly": "fo1_{u43}",
    "GitHub classic": "ghp_{a36}",
    "GitHub fine-grained": "github_pat_{a22}_{a59}",
    "GitHub OAuth": "gho_{a36}",
    "GitHub refresh": "ghr_{a76}",
    "GitHub server": "ghs_{a36}",
    "GitHub user": "ghu_{a36}",
    "GitLab job": "glcbt-64_{u20}",
    "GitLab personal": "glpat-{u20}",
    "GitLab runner": "glrt-{u20}",
    "GitLab trigger": "glptt-{h40}",
    "Google API": "AIzaSy{u33}",
    "Google client secret": "GOCSPX-{u28}",
    "Google OAuth": "ya29.a0{u160}",
    "Grafana": "glsa_{a32}_{h8}",
    "Groq": "gsk_{a52}",
    "Heroku": "HRKU-AA{u58}",
    "Hugging Face": "hf_{l34}",
    "LangSmith": "lsv2_pt_{h32}_{h10}",
    "Linear": "lin_api_{a40}",
    "Mailchimp": "{h32}-us{d2}",
    "Mailgun": "key-{h32}",
    "Netlify": "nfp_{a36}",
    "New Relic": "NRAK-{c27}",
    "Notion": "ntn_{d11}{a35}",
    "npm": "npm_{a36}",
    "NuGet": "oy2{s43}",
    "OpenAI legacy": "sk-{a20}T3BlbkFJ{a20}",
    "OpenAI project": "sk-proj-{u74}T3BlbkFJ{u74}",
    "OpenRouter": "sk-or-v1-{h64}",
    "Perplexity": "pplx-{a48}",
    "PlanetScale": "pscale_tkn_{u43}",
    "Postman": "PMAK-{h24}-{h34}",
    "Pulumi": "pul-{h40}",
    "PyPI": "pypi-AgEIcHlwaS5vcmc{u140}",
    "Replicate": "r8_{a37}",
    "RubyGems": "rubygems_{h48}",
    "SendGrid": "SG.{u22}.{u43}",
    "Sentry": "sntryu_{h64}",
    "Shopify": "shpat_{h32}",
    "Slack app": "xapp-1-A{c10}-{d13}-{h64}",
    "Slack bot": "xoxb-{d12}-{d13}-{a24}",
    "Slack user": "xoxp-{d12}-{d12}-{d13}-{h32}",
    "Slack webhook": "https://hooks.slack.com/services/T{c10}/B{c10}/{a24}",
    "SonarQube": "squ_{h40}",
    "Square": "sq0atp-{u22}",
    "Stripe restricted": "rk_test_{a99}",
    "Stripe secret": "sk_live_{a24}",
    "Stripe webhook": "whsec_{a32}",
    "Supabase": "sbp_{h40}",
    "Tailscale": "tskey-auth-{a12}CNTRL-{a32}",
    "Telegram": "{d10}:AA{u33}",
    "Terraform": "{a14}.atlasv1.{a67}",
    "Twilio": "SK{h32}",
    "Vault": "hvs.CAES{u91}",
    "xAI": "xai-{a80}",
}
_WORDS = [
    "amber",
    "autumn",
    "badger",
    "canyon",
    "copper",
    "falcon",
    "harbor",
    "lantern",
    "meadow",
    "orchid",
    "pepper",
    "summer",
    "tiger",
    "walnut",
]
_PEM_WIDTH = 64


def fill(template: str, random: Random) -> str:
    """Replace each `{a36}` with random characters."""
    return re.sub(
        r"\{([a-z])(\d+)\}",
        lambda slot: "".join(random.choices(_ALPHABETS[slot[1]], k=int(slot[2]))),
        template,
    )


def jwt(random: Random) -> str:
    parts = ({"alg": "HS256", "typ": "JWT"}, {"sub": fill("{d9}", random), "jti": fill("{h16}", random)})
    encoded = [base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") for part in parts]
    return ".".join([*encoded, fill("{u43}", random)])


def pem(random: Random, label: str = "RSA ") -> list[str]:
    """The lines of a private key."""
    body = textwrap.wrap(base64.b64encode(random.randbytes(random.randrange(200, 600))).decode(), _PEM_WIDTH)
    return [f"-----BEGIN {label}PRIVATE KEY-----", *body, f"-----END {label}PRIVATE KEY-----"]


def _of(template: str) -> Callable[[Random], str]:
    return lambda random: fill(template, random)


PREFIXED = {name: _of(template) for name, template in FORMATS.items()} | {"JWT": jwt}

KEYS: dict[str, Callable[[Random], str]] = {
    "32 hex": _of("{h32}"),
    "40 hex": _of("{h40}"),
    "64 hex": _of("{h64}"),
    "20 alphanumeric": _of("{a20}"),
    "32 alphanumeric": _of("{a32}"),
    "25 lower case": _of("{s25}"),
    "40 base64": _of("{b40}"),
    "padded base64": _of("{b43}="),
    "URL-safe": _of("{u43}"),
    "UUID": lambda random: str(uuid.UUID(int=random.getrandbits(128), version=4)),
}

PASSWORDS: dict[str, Callable[[Random], str]] = {
    "generated": _of("{a12}"),
    "generated with symbols": _of("{a1}{p14}{a1}"),
    "word and digits": lambda random: random.choice(_WORDS) + fill("{d3}", random),
    "word, year and mark": lambda random: random.choice(_WORDS).title() + fill("20{d2}!", random),
    "leet": lambda random: "".join(random.sample(_WORDS, 2)).title().translate(str.maketrans("aeo", "@30")),
    "passphrase": lambda random: "-".join(random.sample(_WORDS, 4)),
}
