"""The words that speak of credentials, in many languages, and the words that speak of other things.

A word's weight says how surely a value near it is a secret.
"""

import re
from functools import cache

from indexer.redaction.rule import word_set

PASSWORD, SECRET, HINT = 3, 2, 1

FOREIGN_PASSWORDS = word_set("passwort kennwort wachtwoord contraseña senha пароль 密码 密碼 パスワード 비밀번호")
FOREIGN_SECRETS = word_set("schlüssel jeton токен секрет ключ 令牌 密钥 トークン")
"""These also count as the name of a setting or a column. Each of them slows several rules."""

# Stems count anywhere in a word, which covers compounds, inflections and scripts without spaces.
_STEMS = {
    PASSWORD: FOREIGN_PASSWORDS
    | word_set(
        """passw pasw passphrase passcode contrasen lösenord losenord passord adgangskode kodeord salasana hasło
        haslo hasła heslo geslo jelsz lozink şifre sifre slaptažod parool lykilorð парол лозинк κωδικ 口令 パスフレーズ
        暗証
        合言葉 비번 암호 패스워드 รหัส पासवर्ड পাসওয়ার্ড סיסמ المرور السر رمز پسورد khẩu"""
    ),
    SECRET: FOREIGN_SECRETS
    | word_set(
        """secret token credenti credenci credenz apikey geheim zugangsdaten sleutel nyckel nøkkel nøgle klucz klíč
        anahtar κλειδ 密鑰 金鑰 秘钥 凭证 キー 鍵 シークレット 토큰 시크릿 مفتاح מפתח टोकन 🔑 🔐"""
    ),
    HINT: word_set("crypt snmp luks keygen логин учетк учётк доступ 账号 帐号 账户 登录 ログイン 認証 계정 로그인 키"),
}
# Endings count at the end of a word: `bindpw`, `storepass`, `hmackey`.
_ENDINGS = {PASSWORD: word_set("pw pwd pass psk"), SECRET: word_set("auth"), HINT: word_set("key keys")}
_WORDS = {
    PASSWORD: word_set("p/w pword pswd psw pssword pasword pws mdp passe clave parola parolă sandi wagwoord пасс"),
    SECRET: word_set(
        """cred creds bearer pat jwt otp totp hmac pepper mnemonic tok tkn sk appid fernet authorization community
        unseal dsn segredo segreto clé clef chave chiave llave kunci avain kulcs khóa identifiants identified pin
        puk"""
    ),
    HINT: word_set(
        """login logins logon signin logged log sign signing sig signature salt seed cookie session user username
        admin administrator root account acct sudo wifi wi-fi wlan wpa ssid vpn ssh rdp vnc sftp ftp smtp imap ldap
        unlock unlocks unlocked locked cipher aes vault keystore keychain authenticate authenticates authenticated
        authentication license licence activation recovery acl setuser router archive prompted access connect api
        webhook code combo combination rotate rotated revoke revoked leaked protected guest usuario usuário
        utilisateur utente benutzer gebruiker anmelden zugang acceso acesso accès código codice"""
    ),
}
# Words that only happen to hold a stem or an ending.
_FALSE_FRIENDS = (
    "tokeni[sz]|secretar|passwordless|crypto$|letsencrypt"
    "|(?:by|com|sur|tres|over|under|multi|sub)pass|(?:mon|tur|hot|pub|hoc|don|whis)key"
)

PINS = word_set("pin puk otp пин")
"""After these, a few digits are the secret."""
CODES = word_set("code combo combination keypad código codice kod kode код")
"""The same holds for these, beside something that a code opens."""
OPENED_BY_A_CODE = word_set(
    """door gate alarm safe lock lockbox keypad padlock garage entry access unlock security recovery backup
    verification fa mfa sms voicemail building locker sim"""
)

ACCOUNTS = word_set("admin administrator root sa guest demo superuser ubuntu pi postgres operator")
"""Names that come straight before a password, as in `admin / …`."""

_QUALIFIERS = word_set(
    """public pub publishable primary foreign partition sort cache idempotency page next continuation
    max min num total input output eos bos pad first last host"""
)
_QUALIFIERS_OF = {
    "token": word_set("design color colour spacing unexpected unknown cancellation pagination"),
    "key": word_set("object i18n translation issue lookup shard dedup composite unique row gpg pgp rsa"),
    "keys": word_set("recv gpg pgp"),
    "pass": word_set("render boarding season second"),
    "pin": word_set("gpio"),
    "code": word_set("exit error status zip postal source promo"),
}

FACTS = word_set(
    """file path dir url uri endpoint name names id ids type length len count limit size field header env var
    prefix policy ref arn expiry expires ttl at version method algorithm fingerprint commit sha format manager
    hasher hashing encoder scheme strength rules rotation lifetime timeout usage budget scanning validator
    validation regex pattern label prompt mode template class alias location scope scopes issuer audience complexity"""
)
"""After a credential word, these make it a fact about the secret."""
TOPICS = FACTS | word_set(
    """backend provider store bucket scanner santa sauce number address service helper owner bug page form screen flow
    ticket test tests rate primaria pública publique"""
)
"""The same in a sentence, where "token service" is a service. `TOKEN_SERVICE` may be that service's token."""

OWNERS = word_set(
    """host hostname server cluster namespace region instance database db schema queue topic bucket user username
    account ssid network client tenant subscription profile role group repo project device node pod container room
    usuario usuário utilisateur utente benutzer benutzername gebruiker"""
)
"""What has a name, as in "host: …", but also a password, as in "the password of the host: …"."""

LABELS = (FACTS - word_set("at env var prompt")) | word_set(
    """number address ticket bug backend provider owner
    hash digest checksum md revision rev etag integrity uuid guid sid kid thumbprint serial nonce trace span
    request build release tag branch image table column port model package module job run order invoice issue pr
    reference rsa ed ecdsa nistp public pub pubkey cipher error exception reverted revert merged see called named"""
)
"""Straight before a value, these say that it is something else."""

PLACES = word_set("in on at from for by under of via into since until after before per than about against")
"""Straight before a value, these make it a place, a time or an owner."""

LINKS = word_set(
    """is was are be to now as still use using try with it's its s remains becomes reads says value string type
    enter paste ist lautet war auf mit es est é è era sont con com avec är er on jest je adalah là это будет
    теперь"""
)
"""Words that lead from a credential's name to its value."""

TRADE_WORDS = word_set(
    """prod production staging stage stg dev qa uat test sandbox preview canary local internal shared default main
    master primary secondary replica backup old new legacy next latest stable beta alpha rc draft temp tmp api app
    web www db sql srv svc server service host node worker runner agent bot client user admin team ops ci cd auth
    oauth oidc saml sso ldap jwt tls ssl cert key keys token tokens secret secrets cred creds credentials password
    vault kms kv iam role policy login session cache queue job task build deploy release migration config env data
    log logs report export import sync batch cluster pod pool vm vpc net vlan wan lan wlan eth gw proxy gateway
    router east west north south central us eu ap region zone site office guest store bucket disk volume image file
    color colour font size space spacing radius shadow text bg border surface brand gray grey blue red green neutral
    python py java jdk ruby go rust php net dotnet postgres postgresql pg mysql mariadb redis mongo nginx apache
    ubuntu debian centos rhel fedora alpine windows win macos ios android iphone pixel chrome firefox safari linux
    microsoft google apple amazon oracle cisco intel nvidia samsung galaxy thinkpad macbook yubikey keycloak keepass
    bitwarden okta django rails react angular spring tomcat elastic kafka jenkins terraform kubernetes openssl
    docker aws gcp azure github gitlab gpt claude llama bert base sha aes rsa md ed ec ecdsa hmac pbkdf argon bcrypt
    scrypt chacha poly curve secp prime gcm cbc utf iso rfc erc cve nist fips pkcs pci soc http https ipv tcp udp wpa
    fido int uint float array buffer string bytes hash error exception pass ticket issue bug fix feature sprint step
    phase line page item order rule case type model version rev gen tier level plan rotation signing encryption
    access"""
)
"""What the names of hosts, resources and standards are made of, and passwords seldom are."""

STATES = word_set(
    """wrong incorrect correct invalid valid weak strong short long blank empty missing optional mandatory obsolete
    secure insecure safe unsafe private public secret plaintext cleartext lowercase uppercase alphanumeric numeric
    temporary permanent random unique different identical elsewhere somewhere everywhere whatever something anything
    forgotten hidden unknown stolen written broken pending present absent necessary irrelevant redundant important
    sufficient insufficient compliant fine okay good done gone lost reset set sent default never always again
    vergessen abgelaufen falsch erforderlich unbekannt oublié requis obligatoire incorrecta olvidada obligatoria"""
)
"""What is said of a password, where the password itself could stand."""


def _spellings(words: frozenset[str]) -> str:
    # Rules run on bytes, where ignoring case works for ASCII only.
    forms = {form for word in words for form in ([word] if word.isascii() else [word, word.title()])}
    return "|".join(sorted(forms))


FOREIGN = _spellings(FOREIGN_PASSWORDS | FOREIGN_SECRETS)
# Alone, these are too common to be worth a closer look.
_EVERYDAY = word_set("api log user access connect session code sign demo operator archive postgres ubuntu seed")
_PHRASES = "p/w|log (?:in|on)|sign (?:in|on)|user[ :]+`|(?:access|backup|door|gate|entry|security|fa) code"
_PARTS = frozenset[str]().union(*_STEMS.values(), *_ENDINGS.values())
_WHOLE = frozenset[str]().union(PINS, ACCOUNTS, *_WORDS.values()) - _EVERYDAY
CUE = f"(?i:{_spellings(_PARTS)}|{_PHRASES}|(?:^|[^a-z])(?:{_spellings(_WHOLE)})(?:[^a-z]|$))"
"""An RE2 pattern that finds the words with a weight, but for the everyday ones."""


def is_qualified(before: str, word: str) -> bool:
    """Return whether the word before makes a credential word something that may be seen, as in "public key"."""
    return before in _QUALIFIERS or before in _QUALIFIERS_OF.get(word, ())


def weight(word: str) -> int:
    """Return how surely a word, in lower case, speaks of a credential: 0 if it does not."""
    return next((level for level, pattern in _patterns() if pattern.search(word)), 0)


@cache
def _patterns() -> list[tuple[int, re.Pattern[str]]]:
    def pattern(level: int) -> str:
        stems, endings, words = ("|".join(table[level]) for table in (_STEMS, _ENDINGS, _WORDS))
        return f"{stems}|(?:{endings})$|^(?:{words})$"

    return [(0, re.compile(_FALSE_FRIENDS)), *((level, re.compile(pattern(level))) for level in _STEMS)]
