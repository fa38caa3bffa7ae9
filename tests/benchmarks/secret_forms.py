"""Tokens that their form gives away, for secret_samples. Model-written, without sight of the redaction rules.

In a shape, <hex:32> stands for 32 random characters of an alphabet and <bytes:32> for 32 random bytes in base64.
Where only a part is secret, it stands between « and ». Most lengths are from memory and checksums are random, so a
token looks like its vendor's but would not pass the vendor's own check. Add new types at the end: order sets the half.
"""

import base64
import json
import re
import string
import textwrap
import uuid
from functools import partial

ALNUM = string.ascii_letters + string.digits
ALPHABETS = {
    "alnum": ALNUM,
    "alpha": string.ascii_letters,
    "base32": string.ascii_uppercase + "234567",
    "base58": "".join(character for character in ALNUM if character not in "0OIl"),
    "base64": ALNUM + "+/",
    "bech32": "QPZRY9X8GF2TVDW0S3JN54KHCE6MUA7L",
    "digit": string.digits,
    "hex": "0123456789abcdef",
    "HEX": "0123456789ABCDEF",
    "lower": string.ascii_lowercase + string.digits,
    "upper": string.ascii_uppercase + string.digits,
    "url": ALNUM + "-_",
}


def fill(shape, rng):
    def draw(match):
        kind, size = match[1], int(match[2] or 0)
        if kind == "uuid":
            return str(uuid.UUID(int=rng.getrandbits(128), version=4))
        if kind == "bytes":
            return encode(rng.randbytes(size))
        return "".join(rng.choices(ALPHABETS[kind], k=size))

    return re.sub(r"<(\w+)(?::(\d+))?>", draw, shape)


def encode(data):
    return base64.b64encode(data).decode()


def segment(fields):
    return base64.urlsafe_b64encode(json.dumps(fields, separators=(",", ":")).encode()).decode().rstrip("=")


def jwt(header, signature, rng, prefix=""):
    claims = {"sub": fill("<uuid>", rng), "iat": rng.randrange(1_700_000_000, 1_800_000_000), "role": "admin"}
    return f"{prefix}{segment(header)}.{segment(claims)}.{fill(f'<url:{signature}>', rng)}"


def wrapped(prefix, fields, rng, suffix=""):
    """A token that is a JSON object in base64."""
    content = json.dumps({name: fill(shape, rng) for name, shape in fields.items()}, separators=(",", ":"))
    return prefix + encode(content.encode()) + fill(suffix, rng)


# The fixed first bytes of each kind of key, and its whole length.
RSA = (bytes.fromhex("308204a30201000282010100"), 1191)
PKCS8 = (bytes.fromhex("308204bd020100300d06092a864886f70d0101010500048204a7308204a30201000282010100"), 1217)
EC = (bytes.fromhex("30770201010420"), 121)
DSA = (bytes.fromhex("308201bb02010002818100"), 447)
ED25519 = (bytes.fromhex("302e020100300506032b657004220420"), 48)
PBES2 = (bytes.fromhex("3082052d305706092a864886f70d01050d"), 1329)
OPENSSH = (b"openssh-key-v1\0\0\0\0\4none\0\0\0\4none\0\0\0\0\0\0\0\1\0\0\0\x33\0\0\0\x0bssh-ed25519", 250)
PGP = (bytes.fromhex("95039804"), 1800)


def key_body(key, rng, width=64, newline="\n"):
    start, size = key
    return newline.join(textwrap.wrap(encode(start + rng.randbytes(size - len(start))), width))


def pem(title, key, rng, width=64, newline="\n", headers=()):
    body = key_body(key, rng, width, newline)
    lines = [f"-----BEGIN {title}-----", *(fill(header, rng) for header in headers), f"«{body}»"]
    return newline.join([*lines, f"-----END {title}-----"])


def pem_in_base64(title, key, rng):
    return encode(re.sub("[«»]", "", pem(title, key, rng) + "\n").encode())


def pem_cut_short(rng):
    return "\n".join(pem("RSA PRIVATE KEY", RSA, rng).splitlines()[:6]) + "»"


def putty(rng):
    shape = (
        "PuTTY-User-Key-File-3: ssh-ed25519\nEncryption: none\nComment: laptop\nPublic-Lines: 2\n"
        "AAAAC3NzaC1lZDI1NTE5AAAAI<base64:39>\n<base64:4>\n"
        "Private-Lines: 1\n«AAAAI<base64:43>»\nPrivate-MAC: <hex:64>"
    )
    return fill(shape, rng)


# Each is a shape, or a function of the random generator.
TOKENS = {
    # AI
    "OpenAI project key": "sk-proj-<url:74>T3BlbkFJ<url:74>",
    "OpenAI legacy key": "sk-<alnum:20>T3BlbkFJ<alnum:20>",
    "OpenAI service account key": "sk-svcacct-<url:74>T3BlbkFJ<url:74>",
    "OpenAI admin key": "sk-admin-<url:58>T3BlbkFJ<url:58>",
    "Anthropic API key": "sk-ant-api03-<url:93>AA",
    "Anthropic OAuth token": "sk-ant-oat01-<url:93>AA",
    "Hugging Face user token": "hf_<alpha:34>",
    "Groq key": "gsk_<alnum:20>WGdyb3FY<alnum:24>",
    "xAI key": "xai-<alnum:80>",
    "OpenRouter key": "sk-or-v1-<hex:64>",
    "Perplexity key": "pplx-<alnum:48>",
    "Replicate token": "r8_<alnum:37>",
    "DeepSeek key": "sk-<hex:32>",
    "Fireworks key": "fw_<base58:24>",
    "Cerebras key": "csk-<lower:48>",
    "NVIDIA key": "nvapi-<url:64>",
    "Together key": "tgp_v1_<url:43>",
    "Pinecone key": "pcsk_<alnum:6>_<alnum:63>",
    "LangSmith personal token": "lsv2_pt_<hex:32>_<hex:10>",
    "Langfuse secret key": "sk-lf-<uuid>",
    "Tavily key": "tvly-dev-<alnum:32>",
    "Firecrawl key": "fc-<hex:32>",
    "ElevenLabs key": "sk_<hex:48>",
    "Jina key": "jina_<hex:32><url:28>",
    "RunPod key": "rpa_<upper:40><lower:6>",
    "LlamaCloud key": "llx-<alnum:48>",
    "E2B key": "e2b_<hex:40>",
    "Amazon Bedrock key": "ABSKQmVkcm9ja0FQSUtleS<base64:109>=",
    # Clouds
    "AWS access key id": "AKIA<base32:16>",
    "AWS temporary key id": "ASIA<base32:16>",
    "AWS session token": "IQoJb3JpZ2luX2Vj<bytes:560>",
    "Google API key": "AIzaSy<url:33>",
    "Google OAuth client secret": "GOCSPX-<url:28>",
    "Google OAuth access token": "ya29.a0<url:210>",
    "Google OAuth refresh token": "1//0<url:99>",
    "Firebase messaging server key": "AAAA<url:7>:APA91b<url:134>",
    "Microsoft Entra client secret": "<alnum:3>8Q~<url:34>",
    "Azure Storage account key": "<base64:76>+ASt<base64:5>A==",
    "Azure Cosmos DB key": "<base64:76>ACDb<base64:5>A==",
    "Azure AI services key": "<alnum:52>JQQJ99BCAC<alnum:5>XJ3w3AAABACOG<alnum:4>",
    "Azure Functions key": "<url:44>AzFu<url:5>A==",
    "Alibaba Cloud key id": "LTAI5t<alnum:18>",
    "Tencent Cloud secret id": "AKID<alnum:32>",
    "Yandex Cloud API key": "AQVN<url:36>",
    "DigitalOcean personal token": "dop_v1_<hex:64>",
    "DigitalOcean OAuth token": "doo_v1_<hex:64>",
    "Cloudflare user token": "cfut_<alnum:40><hex:8>",
    "Cloudflare origin CA key": "v1.0-<hex:24>-<hex:146>",
    "Heroku token": "HRKU-AA<url:58>",
    "Fly.io macaroon": "FlyV1 «fm2_lJPE<bytes:400>»",
    "Netlify personal token": "nfp_<alnum:36>",
    "Vercel Blob token": "vercel_blob_rw_<alnum:16>_<alnum:30>",
    "Render key": "rnd_<alnum:28>",
    "Tailscale auth key": "tskey-auth-k<alnum:10>CNTRL-<alnum:33>",
    "Deno Deploy token": "ddp_<alnum:36>",
    "OpenShift token": "sha256~<url:43>",
    "Vault service token": "hvs.CAESI<url:90>",
    "Vault batch token": "hvb.AAAAAQ<url:132>",
    "Terraform Cloud token": "<alnum:14>.atlasv1.<alnum:67>",
    "Pulumi token": "pul-<hex:40>",
    "Doppler service token": "dp.st.prd.<alnum:43>",
    "Doppler personal token": "dp.pt.<alnum:43>",
    "1Password service account": partial(wrapped, "ops_", {"signInAddress": "my.1password.com", "srpX": "<hex:180>"}),
    "1Password secret key": "A3-<upper:6>-<upper:6>-<upper:5>-<upper:5>-<upper:5>-<upper:5>",
    # Code hosts and CI
    "GitHub classic token": "ghp_<alnum:36>",
    "GitHub fine-grained token": "github_pat_11<alnum:20>_<alnum:59>",
    "GitHub OAuth token": "gho_<alnum:36>",
    "GitHub installation token": "ghs_<alnum:36>",
    "GitHub refresh token": "ghr_<alnum:76>",
    "GitLab personal token": "glpat-<url:20>",
    "GitLab routable token": "glpat-<url:47>.01.<lower:9>",
    "GitLab runner token": "glrt-<url:20>",
    "GitLab deploy token": "gldt-<url:20>",
    "GitLab trigger token": "glptt-<hex:40>",
    "GitLab application secret": "gloas-<hex:64>",
    "Bitbucket app password": "ATBB<alnum:24><HEX:8>",
    "Bitbucket Data Center token": "BBDC-<base64:44>",
    "Atlassian API token": "ATATT3xFfGF0<url:171>=<HEX:8>",
    "Azure DevOps token": "<alnum:52>JQQJ99BDACAAAAAAAAAAAAASAZDO<alnum:4>",
    "Sourcegraph token": "sgp_<hex:16>_<hex:40>",
    "CircleCI personal token": "CCIPAT_<base58:22>_<hex:40>",
    "Buildkite user token": "bkua_<hex:40>",
    "Harness personal token": "pat.<url:22>.<hex:24>.<alnum:20>",
    "Octopus Deploy key": "API-<upper:31>",
    "SonarQube user token": "squ_<hex:40>",
    "Prefect user key": "pnu_<alnum:36>",
    "Trigger.dev key": "tr_prod_<alnum:20>",
    "Inngest signing key": "signkey-prod-<hex:64>",
    "Infracost key": "ico-<alnum:32>",
    # Registries
    "npm token": "npm_<alnum:36>",
    "PyPI token": "pypi-AgEIcHlwaS5vcmcCJ<url:157>",
    "RubyGems key": "rubygems_<hex:48>",
    "crates.io token": "cio<alnum:32>",
    "NuGet key": "oy2<lower:43>",
    "Docker Hub personal token": "dckr_pat_<url:27>",
    "Docker Swarm join token": "SWMTKN-1-<lower:50>-<lower:25>",
    "JFrog API key": "AKCp<alnum:69>",
    "JFrog reference token": "cmVmdGtuOjAxOj<alnum:50>",
    "Clojars token": "CLOJARS_<hex:60>",
    "Private Packagist token": "packagist_ort_<hex:68>",
    "Azure Container Registry key": "<base64:42>+ACR<base64:6>",
    # Databases
    "PlanetScale password": "pscale_pw_<url:43>",
    "PlanetScale service token": "pscale_tkn_<url:43>",
    "Supabase personal token": "sbp_<hex:40>",
    "Supabase secret key": "sb_secret_<url:22>_<url:8>",
    "Neon API key": "napi_<lower:64>",
    "Neon password": "npg_<alnum:12>",
    "Aiven password": "AVNS_<url:19>",
    "Databricks token": "dapi<hex:32>",
    "Astra DB token": "AstraCS:<alpha:24>:<hex:64>",
    "CockroachDB Cloud key": "CCDB1_<alnum:22>_<alnum:40>",
    "Xata key": "xau_<alnum:33>",
    "Fauna secret": "fnAE<url:36>",
    "Airtable personal token": "pat<alnum:14>.<hex:64>",
    "dbt Cloud service token": "dbtc_<url:50>",
    # Observability
    "Sentry user token": "sntryu_<hex:64>",
    "Sentry organization token": partial(
        wrapped,
        "sntrys_",
        {"iat": "17<digit:8>", "url": "https://sentry.io", "org": "<lower:8>"},
        suffix="_<base64:43>",
    ),
    "Grafana service account token": "glsa_<alnum:32>_<hex:8>",
    "Grafana Cloud token": partial(wrapped, "glc_", {"o": "<digit:6>", "n": "stack-<digit:6>", "k": "<alnum:24>"}),
    "Grafana legacy key": partial(wrapped, "", {"k": "<alnum:32>", "n": "dashboards", "id": "1"}),
    "New Relic user key": "NRAK-<upper:27>",
    "New Relic licence key": "<hex:32>FFFFNRAL",
    "Dynatrace token": "dt0c01.<base32:24>.<base32:64>",
    "Honeycomb ingest key": "hcaik_<lower:58>",
    "PostHog personal key": "phx_<alnum:47>",
    "Axiom token": "xaat-<uuid>",
    "Logfire token": "pylf_v1_us_<alnum:44>",
    "LaunchDarkly access token": "api-<uuid>",
    "Rootly key": "rootly_<hex:64>",
    # Payment and shops
    "Stripe live key": "sk_live_51<alnum:97>",
    "Stripe restricted key": "rk_live_51<alnum:97>",
    "Stripe test key": "sk_test_<alnum:24>",
    "Stripe webhook secret": "whsec_<alnum:32>",
    "Square access token": "EAAA<url:60>",
    "Square application secret": "sq0csp-<url:43>",
    "Braintree access token": "access_token$production$<lower:16>$<hex:32>",
    "Plaid access token": "access-production-<uuid>",
    "Paddle key": "pdl_live_apikey_<lower:26>_<alnum:22>_<alnum:3>",
    "Flutterwave secret key": "FLWSECK-<hex:32>-X",
    "Mercado Pago token": "APP_USR-<digit:16>-<digit:6>-<hex:32>-<digit:9>",
    "Midtrans server key": "Mid-server-<url:24>",
    "Xendit key": "xnd_production_<alnum:64>",
    "Shopify admin token": "shpat_<hex:32>",
    "Shopify shared secret": "shpss_<hex:32>",
    "WooCommerce consumer secret": "cs_<hex:40>",
    "EasyPost key": "EZAK<hex:32><alnum:22>",
    "Shippo token": "shippo_live_<hex:40>",
    "Duffel token": "duffel_live_<url:43>",
    # Mail and chat
    "SendGrid key": "SG.<url:22>.<url:43>",
    "Mailgun key": "key-<hex:32>",
    "Mailchimp key": "<hex:32>-us1<digit:1>",
    "Brevo API key": "xkeysib-<hex:64>-<alnum:16>",
    "Resend key": "re_<base58:8>_<base58:24>",
    "MailerSend token": "mlsn.<hex:64>",
    "Klaviyo private key": "pk_<hex:34>",
    "Twilio API key": "SK<hex:32>",
    "Slack bot token": "xoxb-<digit:13>-<digit:13>-<alnum:24>",
    "Slack user token": "xoxp-<digit:12>-<digit:12>-<digit:13>-<hex:32>",
    "Slack app token": "xapp-1-A<upper:10>-<digit:13>-<hex:64>",
    "Slack refresh token": "xoxe-1-<alnum:146>",
    "Discord bot token": lambda rng: (
        encode(fill("1<digit:18>", rng).encode()).rstrip("=") + fill(".G<url:5>.<url:38>", rng)
    ),
    "Telegram bot token": "7<digit:9>:AA<url:33>",
    "Matrix access token": "syt_<alnum:8>_<alpha:20>_<alnum:6>",
    "Meta access token": "EAAG<alnum:190>",
    "X bearer token": "AAAAAAAAAAAAAAAAAAAAA<alnum:38>%3D<alnum:50>",
    # Other services
    "Notion token": "ntn_<digit:11><alnum:35>",
    "Notion legacy token": "secret_<alnum:43>",
    "Linear key": "lin_api_<alnum:40>",
    "Figma token": "figd_<url:40>",
    "Postman key": "PMAK-<hex:24>-<hex:34>",
    "HubSpot private app token": "pat-na1-<uuid>",
    "Salesforce access token": "00D<alnum:12>!AQ<alnum:40>.<alnum:30>_<alnum:22>",
    "Dropbox access token": "sl.<url:136>",
    "Contentful personal token": "CFPAT-<url:43>",
    "Typeform token": "tfp_<alnum:44>_<alnum:14>",
    "Mapbox secret token": lambda rng: (
        f"sk.{segment({'u': 'acme', 'a': fill('<lower:25>', rng)})}.{fill('<url:22>', rng)}"
    ),
    "Adobe client secret": "p8e-<url:32>",
    "Frame.io token": "fio-u-<url:64>",
    "ReadMe key": "rdme_<lower:70>",
    "Apify token": "apify_api_<alnum:36>",
    "Trello token": "ATTA<hex:64><HEX:8>",
    "Zoho OAuth token": "1000.<hex:32>.<hex:32>",
    "Amazon refresh token": "Atzr|IwEBI<url:320>",
    "Ory personal token": "ory_pat_<alnum:32>",
    "Django generated key": "django-insecure-<lower:11>#<lower:7>(<lower:9>^<lower:5>=<lower:8>!<lower:5>",
    # Webhooks
    "Slack webhook": "https://hooks.slack.com/services/T<upper:10>/B<upper:10>/«<alnum:24>»",
    "Discord webhook": "https://discord.com/api/webhooks/<digit:19>/«<url:68>»",
    "Teams webhook": "https://acme.webhook.office.com/webhookb2/<uuid>@<uuid>/IncomingWebhook/«<hex:32>»/<uuid>",
    "Slack workflow webhook": "https://hooks.slack.com/triggers/T<upper:10>/<digit:13>/«<hex:32>»",
    "Zapier webhook": "https://hooks.zapier.com/hooks/catch/<digit:8>/«<lower:7>»/",
    "Feishu webhook": "https://open.feishu.cn/open-apis/bot/v2/hook/«<uuid>»",
    # Private keys
    "PEM RSA key": partial(pem, "RSA PRIVATE KEY", RSA),
    "PEM PKCS#8 key": partial(pem, "PRIVATE KEY", PKCS8),
    "OpenSSH key": partial(pem, "OPENSSH PRIVATE KEY", OPENSSH, width=70),
    "PEM EC key": partial(pem, "EC PRIVATE KEY", EC),
    "PEM DSA key with CRLF": partial(pem, "DSA PRIVATE KEY", DSA, newline="\r\n"),
    "PEM encrypted PKCS#8 key": partial(pem, "ENCRYPTED PRIVATE KEY", PBES2),
    "PEM key with encryption headers": partial(
        pem, "RSA PRIVATE KEY", (b"", 1200), headers=["Proc-Type: 4,ENCRYPTED", "DEK-Info: AES-128-CBC,<HEX:32>", ""]
    ),
    "PGP private key": partial(pem, "PGP PRIVATE KEY BLOCK", PGP, headers=[""]),
    "PEM key with escaped newlines": partial(pem, "PRIVATE KEY", PKCS8, newline="\\n"),
    "PEM key with spaces for newlines": partial(pem, "RSA PRIVATE KEY", RSA, newline=" "),
    "PEM Ed25519 key": partial(pem, "PRIVATE KEY", ED25519),
    "PEM key cut short": pem_cut_short,
    "PEM RSA key in base64": partial(pem_in_base64, "RSA PRIVATE KEY", RSA),
    "OpenSSH key in base64": partial(pem_in_base64, "OPENSSH PRIVATE KEY", OPENSSH),
    "PKCS#8 key without armour": partial(key_body, PKCS8, newline=""),
    "PuTTY key": putty,
    "age identity": "AGE-SECRET-KEY-1<bech32:58>",
    "BIP-32 extended private key": "xprv9s21ZrQH143K<base58:95>",
    # Signed tokens
    "JWT HS256": partial(jwt, {"alg": "HS256", "typ": "JWT"}, 43),
    "JWT RS256": partial(jwt, {"kid": "signing-2", "alg": "RS256"}, 342),
    "JWT ES256": partial(jwt, {"typ": "JWT", "alg": "ES256"}, 86),
    "JWT EdDSA": partial(jwt, {"alg": "EdDSA"}, 86),
    "JWE": lambda rng: segment({"alg": "dir", "enc": "A256GCM"}) + fill("..<url:16>.<url:180>.<url:22>", rng),
    "PASETO": "v4.local.<url:180>",
}

# Places whose words say nothing about what they hold.
CONTEXTS = [
    "«»",
    "2025-03-14T09:26:53Z INFO worker-3 received «» from upstream",
    "[warn] request 4821 failed for «», retrying in 5s",
    "Dana sent me «» yesterday, and it still works.",
    "For staging, use «».",
    "Paste `«»` into the second box.",
    "- first\n- «»\n- third",
    '{"id": 17, "value": "«»", "active": true}',
    '{"items":["north","«»"]}',
    "notes:\n  entry: «»",
    "x = '«»'",
    "42,staging,«»,2025-01-09",
    "| staging | «» | Dana |",
    "<td>«»</td>",
    "ValueError: unexpected input («»)",
    "notes.txt:12:«»",
    "@@ -1 +1,2 @@\n draft\n+«»",
    "17\t«»\tdone",
]
BLOCK_CONTEXTS = ["«»\n", "$ cat backup.txt\n«»\n$ ", "Here is the file:\n\n```\n«»\n```", 'DATA = """«»\n"""']


def form_sample(maker, rng):
    """A text with a new token in it, and the token's secret part."""
    marked = maker(rng) if callable(maker) else fill(maker, rng)
    secret = marked.partition("«")[2].partition("»")[0] or marked
    token = re.sub("[«»]", "", marked)
    return rng.choice(BLOCK_CONTEXTS if "\n" in token else CONTEXTS).replace("«»", token), secret
