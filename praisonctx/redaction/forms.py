"""The forms of vendors' tokens."""

from typing import NamedTuple


class Form(NamedTuple):
    """A token is `head`, `marker` and `tail` in a row, each a regular expression. Most have no head."""

    kind: str
    marker: str  # the fixed part, which the fast scan looks for
    tail: str
    head: str = ""


_HEX = "[0-9a-f]"
_ALNUM = "[A-Za-z0-9]"
_URL_SAFE = "[A-Za-z0-9_-]"
_BASE64 = "[A-Za-z0-9+/]"
_ANY_BASE64 = "[A-Za-z0-9+/_-]"  # either alphabet
_WORD = "[A-Za-z0-9_]"
_LOWER = "[a-z0-9]"
_UPPER = "[A-Z0-9]"
_UUID = _HEX + "{8}(?:-" + _HEX + "{4}){3}-" + _HEX + "{12}"
_PART = r"\." + _URL_SAFE  # a dot and the part after it, so never a sentence's full stop
_MORE_PARTS = "(?:" + _PART + "++){0,8}"

FORMS = [
    # Model providers
    Form("api-key", "sk-", _URL_SAFE + "{20,}"),  # OpenAI, Anthropic, OpenRouter, DeepSeek, Langfuse and others
    Form("api-key", "sk-(?:proj|svcacct|admin|ant|or)-", _URL_SAFE + "{20,}"),  # those that nothing else resembles
    Form("api-key", "sess-", _ALNUM + "{40}"),  # OpenAI session
    Form("api-key", "gsk_", _ALNUM + "{24,}"),  # Groq
    Form("api-key", "xai-", _URL_SAFE + "{24,}"),  # xAI
    Form("api-key", "pplx-", _ALNUM + "{24,}"),  # Perplexity
    Form("api-key", "nvapi-", _URL_SAFE + "{24,}"),  # NVIDIA
    Form("api-key", "csk-", _ALNUM + "{24,}"),  # Cerebras
    Form("api-key", "r8_", _ALNUM + "{24,}"),  # Replicate
    Form("api-key", "fw_", _ALNUM + "{22,}"),  # Fireworks
    Form("api-key", "hf_(?:oauth_|jwt_)", _URL_SAFE + "{24,}" + _MORE_PARTS),  # Hugging Face OAuth
    Form("api-key", "hf_", _ALNUM + "{24,}"),  # Hugging Face
    Form("api-key", "api_org_", _ALNUM + "{34,}"),  # Hugging Face organisation
    Form("api-key", "tgp_v1_", _URL_SAFE + "{36,}"),  # Together
    Form("api-key", "esecret_", _ALNUM + "{20,}"),  # Anyscale
    Form("api-key", "rp[as]_", _ALNUM + "{40,}"),  # RunPod
    Form("api-key", "pa-", _URL_SAFE + "{43}"),  # Voyage
    Form("api-key", "jina_", _HEX + "{32}" + _URL_SAFE + "{20,}"),  # Jina
    Form("api-key", r"LLM\|", r"\d{12,20}\|" + _URL_SAFE + "{20,}"),  # Meta Llama
    Form("api-key", "bce-v3/ALTAK-", _ALNUM + "{16,}/" + _HEX + "{32,}"),  # Baidu Qianfan
    Form("api-key", "cpk_", _HEX + r"{32}\." + _HEX + r"{32}\." + _ALNUM + "{32}"),  # Chutes
    Form("api-key", "flp_", _ALNUM + "{40,}"),  # Friendli
    Form("api-key", "sk_", _HEX + "{48,}"),  # ElevenLabs
    Form("api-key", "sk_car_", _URL_SAFE + "{20,}"),  # Cartesia
    Form("api-key", "key_", _HEX + "{128}"),  # Runway
    Form("api-key", "vck_", _ALNUM + "{40,}"),  # Vercel AI Gateway
    # AI tools
    Form("api-key", "tvly-", _URL_SAFE + "{24,}"),  # Tavily
    Form("api-key", "pcsk_", _WORD + "{24,}"),  # Pinecone
    Form("api-key", "lsv2_", _WORD + "{24,}"),  # LangSmith
    Form("api-key", "ls__", _HEX + "{32}"),  # LangSmith, the older form
    Form("api-key", "llx-", _ALNUM + "{40,}"),  # LlamaCloud
    Form("api-key", "fc-", _HEX + "{32}"),  # Firecrawl
    Form("api-key", "e2b_", _HEX + "{32,}"),  # E2B
    Form("api-key", "dtn_", _HEX + "{64}"),  # Daytona
    Form("api-key", "wandb_v1_", _WORD + "{40,}"),  # Weights & Biases
    Form("api-key", "bb_(?:live|test)_", _URL_SAFE + "{24,}"),  # Browserbase
    Form("api-key", "apify_(?:api|proxy|ui)_", _ALNUM + "{30,}"),  # Apify
    Form("api-key", "ctx7sk-", _UUID),  # Context7
    Form("api-key", "m0-", _ALNUM + "{40}"),  # Mem0
    Form("api-key", "(?:key|crsr)_", _HEX + "{64}"),  # Cursor
    Form("api-key", "KGAT_", _ALNUM + "{32,}"),  # Kaggle
    Form("api-key", r"VF\.(?:DM|WS)\.", _HEX + r"{24}\." + _ALNUM + "{16,}"),  # Voiceflow
    # AWS
    Form("aws-key", "(?:AKIA|ASIA|ABIA|ACCA)", _UPPER + "{16}"),  # access key id
    Form("aws-key", "(?:IQoJb3JpZ2lu|AgoJb3JpZ2lu)", "[A-Za-z0-9+/%]{100,}=*"),  # session token, perhaps in a URL
    Form("aws-key", "(?:F[Qw]oGZXIvYXdz|[AF]QoDYXdz)", "[A-Za-z0-9+/%]{100,}=*"),  # older session token
    Form("aws-key", "ABSK", _BASE64 + "{100,}=*"),  # Bedrock, long-term
    Form("aws-key", "bedrock-api-key-", _BASE64 + "{100,}=*"),  # Bedrock, short-term
    Form("aws-key", "da2-", _LOWER + "{26}"),  # AppSync
    Form("aws-key", r"amzn\.mws\.", _UUID),  # Marketplace Web Service
    Form("aws-key", r"amzn1\.oa2-cs\.v1\.", _HEX + "{64}"),  # Login with Amazon client secret
    Form("aws-key", r"Atz[ar]\|", _URL_SAFE + "{100,}"),  # Login with Amazon token
    # Azure and Microsoft
    Form("azure-key", "[78]Q~", "[A-Za-z0-9_.~-]{30,33}[A-Za-z0-9_~-]", head="[A-Za-z0-9_.~-]{3}"),  # Entra secret
    Form("azure-key", "JQQJ9[9DH]", _ALNUM + "{26,30}={0,2}", head=_ALNUM + "{52}"),  # DevOps, OpenAI and newer keys
    # Storage, Cosmos DB, Batch, Machine Learning and API Management
    Form("azure-key", r"(?:\+ASt|ACDb|\+ABa|\+AMC|APIM)", _BASE64 + "{6}==", head=_BASE64 + "{76}"),
    # Redis, IoT, Event Grid, Service Bus, Event Hubs and Relay
    Form("azure-key", r"(?:AzCa|AIoT|AZEG|\+ASb|\+AEh|\+ARm)", _BASE64 + "{6}=", head=_BASE64 + "{33}"),
    Form("azure-key", "AzFu", _URL_SAFE + "{6}==", head=_URL_SAFE + "{44}"),  # Functions
    Form("azure-key", r"\+ACR", _BASE64 + "{6}", head=_BASE64 + "{42}"),  # Container Registry
    Form("azure-key", "AzSe", _ALNUM + "{6}", head=_ALNUM + "{42}"),  # AI Search
    # Google
    Form("google-key", "AIza", _URL_SAFE + "{30,}"),  # API key
    Form("google-key", r"AQ\.Ab8", _URL_SAFE + "{40,}"),  # API key bound to a service account
    Form("google-key", r"ya29\.", r"(?:[a-z]{1,2}\.)?" + _URL_SAFE + "{20,}" + _MORE_PARTS),  # OAuth access token
    Form("google-key", "1//0", _URL_SAFE + "{40,}"),  # OAuth refresh token
    Form("google-key", "4/[01]A", _URL_SAFE + "{55,}"),  # OAuth authorisation code
    Form("google-key", "GOCSPX-", _URL_SAFE + "{24,}"),  # OAuth client secret
    Form("google-key", ":APA91b", _URL_SAFE + "{100,}", head="AAAA" + _URL_SAFE + "{7}"),  # FCM server key
    Form("google-key", "AMf-vB", _URL_SAFE + "{100,}"),  # Firebase refresh token
    # Other clouds and hosts
    Form("cloud-token", "LTAI", _ALNUM + "{12,26}"),  # Alibaba access key id
    Form("cloud-token", "[AI]KID", _ALNUM + "{32}"),  # Tencent secret id
    Form("cloud-token", "AKLT", _URL_SAFE + "{40,}"),  # Volcengine access key id
    Form("cloud-token", "AQVN", _URL_SAFE + "{35,38}"),  # Yandex API key
    Form("cloud-token", "YC[A-Za-z]", "(?=[A-Z0-9_-]{0,36}[a-z])" + _URL_SAFE + "{37}"),  # Yandex static key
    Form("cloud-token", r"[tc]1\.", _URL_SAFE + "{40,}={0,2}" + _PART + "{86}={0,2}"),  # Yandex IAM
    Form("cloud-token", "y[0-3]_[A_]", _URL_SAFE + "{50,}"),  # Yandex OAuth token
    Form("cloud-token", "do[opr]_v1_", _ALNUM + "{24,}"),  # DigitalOcean
    Form("cloud-token", "cf(?:k|ut|at)_", _ALNUM + "{40,}"),  # Cloudflare
    Form("cloud-token", r"v1\.0-", _HEX + "{24}-" + _HEX + "{140,}"),  # Cloudflare origin CA key
    Form("cloud-token", "eyJhIjoi", _BASE64 + "{42}IsInQiOi" + _BASE64 + "{80,}=*"),  # Cloudflare tunnel
    Form("cloud-token", "HRKU-", _URL_SAFE + "{36,}"),  # Heroku
    Form("cloud-token", "fo1_", _URL_SAFE + "{40,}"),  # Fly.io
    Form("cloud-token", "fm(?:1[ar]|2)_", _ANY_BASE64 + "{80,}=*"),  # Fly.io macaroon
    Form("cloud-token", "tsec_", _ANY_BASE64 + "{60,}"),  # Tigris
    Form("cloud-token", "vc[piar]_", _ALNUM + "{40,}"),  # Vercel
    Form("cloud-token", "vercel_blob_rw_", _ALNUM + "{12,}_" + _ALNUM + "{24,}"),  # Vercel Blob
    Form("cloud-token", "nf[pcoub]_", _ALNUM + "{24,}"),  # Netlify
    Form("cloud-token", "rnd_", _ALNUM + "{28,32}"),  # Render
    Form("cloud-token", r"rw_Fe26\.2\*\*", "[A-Za-z0-9_*~-]{100,}"),  # Railway session
    Form("cloud-token", "tk-us-", _URL_SAFE + "{40,}"),  # Scalingo
    Form("cloud-token", "sha256~", _URL_SAFE + "{43}"),  # OpenShift
    Form("cloud-token", "tskey-", _URL_SAFE + "{20,}"),  # Tailscale
    Form("cloud-token", "hskey-", _URL_SAFE + "{40,}"),  # Headscale
    Form("cloud-token", "ngrok_pat_", _URL_SAFE + "{20,}"),  # ngrok
    Form("cloud-token", "nbt_", _ALNUM + r"{12}\." + _ALNUM + "{40,}"),  # NetBox
    Form("cloud-token", "nbp_", _ALNUM + "{36}"),  # NetBird
    Form("cloud-token", "dnkey-", _UPPER + "{26}-" + _UPPER + "{52}"),  # Defined Networking
    Form("cloud-token", "dd[op]_", _ALNUM + "{36}"),  # Deno Deploy
    Form("cloud-token", "ptl[ac]_", _ALNUM + "{43}"),  # Pterodactyl
    Form("cloud-token", "ptr_", _BASE64 + "{43}="),  # Portainer
    Form("cloud-token", "kubeconfig-u", "[a-z0-9-]{5,30}:" + _LOWER + "{54}"),  # Rancher
    Form("cloud-token", "::(?:server|node):", _ALNUM + "{16,}", head="K10" + _HEX + "{64}"),  # K3s
    Form("cloud-token", "SWMTKN-1-", _LOWER + "{40,}-" + _LOWER + "{20,}"),  # Docker Swarm
    Form("cloud-token", "SWMKEY-1-", _BASE64 + "{40,}"),  # Docker Swarm unlock key
    Form("cloud-token", "[ks]pat_", _ALNUM + "{40,}"),  # Kong Konnect
    Form("cloud-token", "zpka_", _HEX + "{32}_" + _HEX + "{8}"),  # Zuplo
    Form("cloud-token", r"\.atlasv1\.", _URL_SAFE + "{50,}=*", head=_ALNUM + "{14}"),  # Terraform
    # Secret stores and identity
    Form("vault-token", r"hv[sbr]\.", _URL_SAFE + "{24,}" + _MORE_PARTS),  # HashiCorp Vault
    Form("vault-token", r"b\.AAAAAQ", _URL_SAFE + "{80,}"),  # HashiCorp Vault, the older batch token
    Form("vault-token", r"s\.", r"(?=[A-Za-z]*\d)" + _ALNUM + "{24}"),  # HashiCorp Vault, the older form
    Form("vault-token", "ops_eyJ", _ANY_BASE64 + "{100,}=*"),  # 1Password service account
    Form("vault-token", "A3-", _UPPER + "{6}-" + _UPPER + "{5,6}(?:-?" + _UPPER + "{5}){4}"),  # 1Password secret key
    Form("vault-token", r"dp\.(?:pt|ct|sa|said|scim|audit)\.", _ALNUM + "{24,}"),  # Doppler
    Form("vault-token", r"dp\.st\.", r"(?:[a-z0-9_-]{1,60}\.)?" + _ALNUM + "{24,}"),  # Doppler service token
    Form("vault-token", r"st\.", "[0-9a-f-]{24,36}" + r"(?:\." + _HEX + "{32}){1,2}"),  # Infisical
    Form("vault-token", "pss_(?:user|service):v[12]:", _HEX + "{64}(?::" + _HEX + "{64}){3}"),  # Phase
    Form("vault-token", "dotenv://:key_", _HEX + "{64}"),  # Dotenv Vault
    Form("api-key", "ory_(?:at|rt|ac|st|pat|wak|apikey)_", _URL_SAFE + "{30,}" + _MORE_PARTS),  # Ory
    Form("api-key", "secret-(?:live|test)-", _URL_SAFE + "{35}="),  # Stytch
    Form("api-key", "permit_key_", _ALNUM + "{60,}"),  # Permit
    Form("api-key", "unkey_", _ALNUM + "{22,}"),  # Unkey
    # Code hosts
    Form("github-token", "gh[pour]_", _WORD + "{20,}"),
    Form("github-token", "ghs_", _WORD + "{20,}(?:" + _URL_SAFE + "*+(?:" + _PART + "{20,}+){2})?"),  # may hold a JWT
    Form("github-token", "github_pat_", _WORD + "{20,}"),
    Form("gitlab-token", "gl(?:pat|dt|rt|rtr|ptt|cbt|oas)-", _URL_SAFE + "{20,}" + _MORE_PARTS),
    Form("gitlab-token", "gl(?:ft|imt|agent|soat|ffct|wt)-", _URL_SAFE + "{20,}" + _MORE_PARTS),
    Form("gitlab-token", "GR1348941", _URL_SAFE + "{20,}"),  # runner registration
    Form("gitlab-token", "_gitlab_session=", _HEX + "{32}"),
    Form("atlassian-token", "AT[AC]TT", "[A-Za-z0-9_=-]{24,}"),
    Form("atlassian-token", "ATBB", "[A-Za-z0-9_=-]{24,}"),  # Bitbucket app password
    Form("atlassian-token", "ATOA", _URL_SAFE + "{60,}"),  # OAuth client secret
    Form("atlassian-token", "BBDC-", _BASE64 + "{40,}=*"),  # Bitbucket Data Center
    Form("api-key", "sgp_", "(?:(?:" + _HEX + "{16}|local)_)?" + _HEX + "{40,}"),  # Sourcegraph
    Form("api-key", "(?:sgd|sgs|slk)_", _HEX + "{64}"),  # Sourcegraph Cody gateway and licence
    Form("api-key", "gt[ao]_", "[a-z2-7]{52}"),  # Gitea OAuth
    # Building and checking
    Form("ci-token", "CCI(?:PAT|PRJ)_", _WORD + "{40,}"),  # CircleCI
    Form("ci-token", "bk(?:ua|aa|aj|ar|ct|pt|pat|ps)_", _URL_SAFE + "{30,}" + _MORE_PARTS),  # Buildkite
    Form("ci-token", r"[ps]at\.", _URL_SAFE + r"{22}\." + _HEX + r"{24}\." + _ALNUM + "{20,}"),  # Harness
    Form("ci-token", "API-", "(?=[A-Z]{0,35}[0-9])" + _UPPER + "{25,36}"),  # Octopus Deploy
    Form("ci-token", "pul-", _HEX + "{40}"),  # Pulumi
    Form("ci-token", "sq[uap]_", _HEX + "{40}"),  # SonarQube
    Form("ci-token", "sqco_", _ALNUM + "{40,}"),  # SonarQube Cloud
    Form("ci-token", r"snyk_[us]at\.", _URL_SAFE + "{8,}" + _MORE_PARTS),  # Snyk
    Form("ci-token", "sktsec_", _URL_SAFE + "{40,}"),  # Socket
    Form("ci-token", r"endr\+", "[A-Za-z0-9-]{16,}"),  # Endor Labs
    Form("ci-token", "chpt_", _HEX + "{15,}"),  # Chromatic
    Form("ci-token", "bitpat_", _URL_SAFE + "{40,}"),  # Bitrise
    Form("ci-token", "pn[ub]_", _ALNUM + "{36,}"),  # Prefect
    Form("ci-token", "dbt[cu]_", _URL_SAFE + "{40,}"),  # dbt
    Form("ci-token", "tr_(?:dev|prod|stg|preview|pat)_", _ALNUM + "{20,}"),  # Trigger.dev
    Form("ci-token", "signkey-(?:prod|test|branch)-", _HEX + "{32,}"),  # Inngest
    # Package registries
    Form("registry-token", "npm_", _ALNUM + "{30,}"),  # npm
    Form("registry-token", "pypi-Ag", _URL_SAFE + "{24,}"),  # PyPI
    Form("registry-token", "rubygems_", _ALNUM + "{24,}"),  # RubyGems
    Form("registry-token", "oy2", _LOWER + "{43}"),  # NuGet
    Form("registry-token", "cio", "(?=[a-z]{0,31}[A-Z0-9])" + _ALNUM + "{32}"),  # crates.io
    Form("registry-token", "cio_tp_", _ALNUM + "{32}"),  # crates.io trusted publishing
    Form("registry-token", "CLOJARS_", _HEX + "{60}"),  # Clojars
    Form("registry-token", "dckr_[po]at_", _URL_SAFE + "{24,}"),  # Docker
    Form("registry-token", "jsr[pwd]_", _ALNUM + "{30,}"),  # JSR
    Form("registry-token", "ovsx(?:at|p)[_-]", _URL_SAFE + "{36,}"),  # Open VSX
    Form("registry-token", "packagist_(?:ort|out|uut|cut|acs)_", _HEX + "{60,}"),  # Private Packagist
    Form("registry-token", "pfx[_-]", _ALNUM + "{36}"),  # prefix.dev
    Form("registry-token", "AKCp", _ALNUM + "{60,}"),  # JFrog API key
    Form("registry-token", "cmVmdGtu", _BASE64 + "{50,}=*"),  # JFrog reference token
    # Databases
    Form("database-token", "pscale_(?:tkn|pw|oauth|oauth_refresh)_", _URL_SAFE + "{30,}" + _MORE_PARTS),  # PlanetScale
    Form("database-token", "sbp_", _WORD + "{24,}"),  # Supabase access token
    Form("database-token", "sb_secret_", _URL_SAFE + "{24,}"),  # Supabase secret key
    Form("database-token", "napi_", _LOWER + "{60,}"),  # Neon API key
    Form("database-token", "npg_", _ALNUM + "{12}"),  # Neon password
    Form("database-token", "mdb_sa_sk_", _URL_SAFE + "{30,}"),  # MongoDB Atlas
    Form("database-token", "4b1d", "(?=[0-9a-f]{0,37}[g-zA-Z])" + _ALNUM + "{38}"),  # ClickHouse Cloud
    Form("database-token", "(?:dapi|dose)", _HEX + r"{32}(?:-\d)?"),  # Databricks
    Form("database-token", "xa[uo]_", _ALNUM + "{30,}"),  # Xata
    Form("database-token", "AVNS_", _URL_SAFE + "{16,}"),  # Aiven, and DigitalOcean's databases
    Form("database-token", "AstraCS:", _ALNUM + "{20,}:" + _HEX + "{64}"),  # DataStax Astra
    Form("database-token", "CCDB1_", _ALNUM + "{20,}_" + _ALNUM + "{30,}"),  # CockroachDB Cloud
    Form("database-token", "fnA[A-Z]", _URL_SAFE + "{36}"),  # Fauna
    Form("database-token", "apiv3_", _URL_SAFE + "{60,}"),  # InfluxDB 3
    Form("database-token", "cflt", _BASE64 + "{60}"),  # Confluent
    Form("database-token", "essu_", _BASE64 + "{60,}=*"),  # Elastic Cloud
    Form("database-token", r"p\.eyJ1Ijog", _URL_SAFE + "{40,}" + _MORE_PARTS),  # Tinybird
    # Observability and analytics
    Form("api-key", "glsa_", _WORD + "{24,}"),  # Grafana service account
    Form("api-key", "glc_", _ANY_BASE64 + "{24,}=*"),  # Grafana Cloud
    Form("api-key", "eyJrIjoi", _BASE64 + "{50,}=*"),  # Grafana API key
    Form("api-key", "NR(?:AK|AA|RA|II|IQ)-", _URL_SAFE + "{25,}"),  # New Relic
    Form("api-key", "NRAL", "", head=_LOWER + "{6}[0-9a-fA-F]{30}"),  # New Relic licence key
    Form("api-key", r"dt0[a-z][0-9][0-9]\.", _ALNUM + r"{8,}\." + _UPPER + "{64}"),  # Dynatrace
    Form("api-key", "sntry[uaim]_", _ALNUM + "{30,}"),  # Sentry
    Form("api-key", "sntrys_", "[A-Za-z0-9+/=_]{30,}"),  # Sentry organisation
    Form("api-key", "hc[a-z]i[kc]_", _LOWER + "{58}"),  # Honeycomb ingest key
    Form("api-key", "hc[a-z]mk_", _LOWER + "{26}:" + _LOWER + "{32}"),  # Honeycomb management key
    Form("api-key", "ph[xsar]_", _ALNUM + "{40,}"),  # PostHog
    Form("api-key", "dd(?:pat|sat|app)_", _WORD + "{30,}"),  # Datadog
    Form("api-key", "xa[ap]t-", _UUID),  # Axiom
    Form("api-key", "pylf_v[12]_", _URL_SAFE + "{40,}"),  # Logfire
    Form("api-key", r"pd(?:us|eu)\+_", _URL_SAFE + "{30,}"),  # PagerDuty
    Form("api-key", "rootly_", _HEX + "{64}"),  # Rootly
    # Payment and commerce
    Form("payment-key", "[sr]k_(?:live|test|prod|org)_", _WORD + "{16,}"),  # Stripe, Clerk, Paystack and WorkOS
    Form("payment-key", "whsec_", _BASE64 + "{16,}=*"),  # Stripe and Svix webhook secret
    Form("payment-key", "sq0(?:atp|csp|csb|atb|rsp)-", _URL_SAFE + "{22,}"),  # Square
    Form("payment-key", "E[AQ]AA", _URL_SAFE + "{60}"),  # Square access and refresh token
    Form("payment-key", "shp(?:at|ca|pa|ss|ua|rt|tka)_", _ALNUM + "{16,}"),  # Shopify
    Form("payment-key", r"access_token\$(?:production|sandbox)\$", _LOWER + r"{16}\$" + _HEX + "{32}"),  # Braintree
    Form("payment-key", "A21AA", _URL_SAFE + "{80,}"),  # PayPal
    Form("payment-key", "FLWSECK(?:_TEST)?-", _HEX + "{32}-X"),  # Flutterwave
    Form("payment-key", "FLWSECK_TEST", _HEX + "{12}"),  # Flutterwave encryption key
    Form("payment-key", "rzp_(?:live|test)_", _ALNUM + "{14}[:,]" + _ALNUM + "{24}"),  # Razorpay, an id with its secret
    Form("payment-key", "(?:access|processor)-(?:sandbox|development|production)-", _UUID),  # Plaid
    Form("payment-key", "pdl_(?:live_apikey|sdbx_apikey|ntfset)_", _ANY_BASE64 + "{40,}"),  # Paddle
    Form("payment-key", "EZ[AT]K", _ALNUM + "{54,}"),  # EasyPost
    Form("payment-key", "shippo_(?:live|test)_", _HEX + "{40}"),  # Shippo
    Form("payment-key", "duffel_(?:live|test)_", _URL_SAFE + "{40,}"),  # Duffel
    Form("payment-key", "(?:live|sandbox)_", "(?=[a-z0-9_-]{0,39}[A-Z])" + _URL_SAFE + "{40}"),  # GoCardless
    Form("payment-key", "sk_sbox_", "[a-z0-9*#$=]{27}"),  # Checkout.com
    Form("payment-key", "APP_USR-", r"\d{10,20}-\d{6}-" + _HEX + r"{32}-\d{6,}"),  # Mercado Pago
    Form("payment-key", "xnd_(?:production|development)_", _BASE64 + "{30,}=*"),  # Xendit
    Form("payment-key", "(?:SB-Mid|Mid)-server-", _URL_SAFE + "{20,}"),  # Midtrans
    Form("payment-key", "polar_(?:oat|pat|at|rt|cs|whs)_", _WORD + "{36,}"),  # Polar
    Form("payment-key", "cfsk_ma_(?:prod|test)_", _HEX + "{32}_" + _HEX + "{8}"),  # Cashfree
    Form("payment-key", "aact_(?:prod|hmlg)_", _BASE64 + "{60,}=*"),  # Asaas
    Form("payment-key", "ramp_sec_", _ALNUM + "{40,}"),  # Ramp
    Form("payment-key", "mercury_(?:production|sandbox)_", _WORD + "{40,}"),  # Mercury
    Form("payment-key", "cs_", _HEX + "{40}"),  # WooCommerce
    # Mail
    Form("mail-key", r"SG\.", _URL_SAFE + "{16,32}" + _PART + "{32,}"),  # SendGrid
    Form("mail-key", "key-", _HEX + "{32}"),  # Mailgun
    Form("mail-key", "-us", r"\d{1,2}", head=_HEX + "{32}"),  # Mailchimp
    Form("mail-key", "x(?:key|smtp)sib-", _HEX + "{64}-" + _ALNUM + "{16}"),  # Brevo
    Form("mail-key", "re_", _ALNUM + "{8}_" + _ALNUM + "{24}"),  # Resend
    Form("mail-key", r"mlsn\.", _HEX + "{60,}"),  # MailerSend
    Form("mail-key", "nyk_v0_", _ALNUM + "{40,}"),  # Nylas
    Form("mail-key", "fmu1-", _HEX + "{8}-[0-9a-f-]{60,}"),  # Fastmail
    # Chat and telephony
    Form("slack-token", "xox[abeoprsc]-", r"\d" + _URL_SAFE + "{16,}"),
    Form("slack-token", r"xoxe\.(?:xox[bp]|xapp)-", r"\d" + _URL_SAFE + "{16,}"),  # rotating
    Form("slack-token", "(?:xapp|xwfp)-", r"\d" + _URL_SAFE + "{16,}"),  # app and workflow
    Form("slack-token", "xoxd-", "[A-Za-z0-9+/%]{40,}=*"),  # session cookie
    # A Discord bot's token starts with the base64 of its decimal id.
    Form("chat-token", "[MNO][DTjz][AEIMQUYcgk][w-z0-5]", _ALNUM + "{19,24}" + _PART + "{6}" + _PART + "{27,}"),
    Form("chat-token", r"mfa\.", _URL_SAFE + "{84}"),  # Discord user
    Form("telegram-token", "[0-9]:AA", _URL_SAFE + "{32,34}", head=r"(?:bot)?\d{6,12}"),  # Telegram bot
    Form("chat-token", "syt_", _ALNUM + "{2,}_[A-Za-z]{20}_" + _ALNUM + "{6}"),  # Matrix Synapse
    Form("chat-token", "SK[0-9a-f]", _HEX + "{31}"),  # Twilio API key
    Form("chat-token", "KEY0", "[0-9A-F]{31}_" + _ALNUM + "{22}"),  # Telnyx
    Form("chat-token", "os_v2_(?:app|org)_", _LOWER + "{60,}"),  # OneSignal
    Form("chat-token", "dG9rO", _BASE64 + "{54}="),  # Intercom
    # Webhooks
    Form("webhook", r"hooks\.slack\.com/(?:services|workflows|triggers)/", "[TE][A-Za-z0-9/]{30,}"),
    Form("webhook", r"discord(?:app)?\.com/api/(?:v[0-9][0-9]?/)?webhooks/", r"\d+/" + _URL_SAFE + "{40,}"),
    Form("webhook", r"\.office(?:365)?\.com/webhook(?:b2)?/", _UUID + "@[A-Za-z0-9/_-]{60,}"),  # Teams
    Form("webhook", r"hooks\.zapier\.com/hooks/(?:catch|standard)/", r"\d+/" + _ALNUM + "{5,}"),
    Form("webhook", r"chat\.googleapis\.com/v1/spaces/", _URL_SAFE + r"+/messages\?[A-Za-z0-9%&=_-]{60,}"),
    Form("webhook", r"hook\.(?:(?:eu|us)[0-9]\.make|integromat)\.com/", _LOWER + "{32}"),  # Make
    Form("webhook", r"/open-apis/bot/v2/hook/", _UUID),  # Feishu and Lark
    Form("webhook", r"dingtalk\.com/robot/send\?access_token=", _HEX + "{64}"),
    Form("webhook", r"weixin\.qq\.com/cgi-bin/webhook/send\?key=", _UUID),  # WeCom
    Form("webhook", r"api\.netlify\.com/build_hooks/", _HEX + "{24}"),
    Form("webhook", r"api\.vercel\.com/v1/integrations/deploy/", _WORD + "{20,}/" + _ALNUM + "{8,}"),
    Form("webhook", r"api\.render\.com/deploy/", "srv-" + _LOWER + r"{16,}\?key=" + _URL_SAFE + "{8,}"),
    Form("webhook", r"sumologic\.com/receiver/v1/(?:http|otlp)/", _URL_SAFE + "{60,}=*"),
    Form("webhook", r"\.(?:oraclecloud|customer-oci)\.com/p/", _URL_SAFE + "{40,}=*"),  # Oracle's signed link
    Form("webhook", r"\.infura\.io/(?:ws/)?v3/", _HEX + "{32}"),
    Form("webhook", r"\.alchemy(?:api)?\.(?:com|io)/v2/", _URL_SAFE + "{20,}"),
    # Social networks
    Form("api-key", "EAA[A-Za-z]", _ALNUM + "{90,}"),  # Facebook
    Form("api-key", "IG(?:QV|QW|AA)", _URL_SAFE + "{120,}"),  # Instagram
    Form("api-key", "A{21}[B-Za-z0-9%]", "[A-Za-z0-9%+/]{20,70}(?:%3D|=)" + _ALNUM + "{40,}", head="A{0,4}"),  # X
    Form("api-key", r"WPL_AP[01]\.", _ALNUM + r"{16}\." + _BASE64 + "{6}=="),  # LinkedIn
    Form("api-key", "pin[ar]_", _UPPER + "{80,}"),  # Pinterest
    Form("api-key", r"vk1\.a\.", _URL_SAFE + "{100,}"),  # VK
    # Other services
    Form("api-key", r"sl\.", r"(?:u\.)?" + _URL_SAFE + "{120,}" + _MORE_PARTS),  # Dropbox
    Form("api-key", "pat", _ALNUM + r"{14}\." + _HEX + "{64}"),  # Airtable
    Form("api-key", "ntn_", _ALNUM + "{30,}"),  # Notion
    Form("api-key", "secret_", _ALNUM + "{43}"),  # Notion, the older form
    Form("api-key", "lin_(?:api|oauth|wh)_", _ALNUM + "{30,}"),  # Linear
    Form("api-key", "[12]/1[0-2]", r"\d{14}(?:/\d{16})?:" + _HEX + "{32}"),  # Asana
    Form("api-key", "pk_", r"\d{4,12}_" + _UPPER + "{32}"),  # ClickUp
    Form("api-key", "ATTA", "[0-9a-fA-F]{72}"),  # Trello
    Form("api-key", "fig[dur]_", _URL_SAFE + "{30,}"),  # Figma
    Form("api-key", "cnvca", _URL_SAFE + "{40,}"),  # Canva
    Form("api-key", "pat-(?:na|eu|ap)[0-9]-", _UUID),  # HubSpot
    Form("api-key", r"[st]k\.eyJ", _URL_SAFE + "{30,}" + _PART + "{20,}"),  # Mapbox
    Form("api-key", "PMA[KT]-", _URL_SAFE + "{26,}"),  # Postman
    Form("api-key", "tfp_", _WORD + "{40,}"),  # Typeform
    Form("api-key", "fio-u-", _URL_SAFE + "{60,}=*"),  # Frame.io
    Form("api-key", "p8e-", _URL_SAFE + "{32}"),  # Adobe
    Form("api-key", "CFPAT-", _URL_SAFE + "{40,}"),  # Contentful
    Form("api-key", "rdme_", _LOWER + "{60,}"),  # ReadMe
    Form("api-key", "gb_api_", _ALNUM + "{36,}"),  # GitBook
    Form("api-key", "s-s4t2(?:ud|af)-", _HEX + "{64}"),  # 42 Intra
    Form("api-key", "_mmk", "", head=_ALNUM + "{6}_" + _ALNUM + "{29}"),  # MaxMind
    Form("api-key", "!A[QR]", "[A-Za-z0-9._]{80,}" + _WORD, head="00D" + _ALNUM + "{12,15}"),  # Salesforce session
    Form("api-key", "5Aep861", "[A-Za-z0-9._]{60,}" + _WORD + "=*"),  # Salesforce refresh token
    Form("api-key", r"1000\.", _HEX + r"{32}\." + _HEX + "{32}"),  # Zoho
    Form("api-key", "AAP[KT]", _URL_SAFE + "{80,}" + _MORE_PARTS),  # ArcGIS
    Form("api-key", "cal_live_", _HEX + "{32}"),  # Cal.com
    Form("api-key", "waka_", _UUID),  # WakaTime
    Form("api-key", "api-", _UUID),  # LaunchDarkly
    Form("api-key", "sk_(?:dev|prod)_", _URL_SAFE + "{60,}"),  # Liveblocks
    Form("api-key", "NF-", _ALNUM + "{32}"),  # Nightfall
    Form("api-key", "BBFF-", _ALNUM + "{30,}"),  # Ubidots
    Form("api-key", "aio_", _ALNUM + "{28}"),  # Adafruit IO
    Form("api-key", r"NNSXS\.", _UPPER + r"{39}\." + _UPPER + "{52}"),  # The Things Stack
    Form("api-key", "pk_", _HEX + "{34}"),  # Klaviyo
    # Signed tokens and keys
    Form("secret", "django-insecure-", "[a-z0-9!@#$%^&*(_=+)-]{50}"),  # as Django generates its key
    # A JWT has three parts. A JWE has five, and its second may be empty.
    Form("jwt", "eyJ", _URL_SAFE + "{8,}+" + _PART + "*+" + _PART + "{8,}+(?:(?:" + _PART + "{8,}+){2})?"),
    Form("jwt", r"v[1-4]\.(?:local|public)\.", _URL_SAFE + "{40,}" + _MORE_PARTS),  # PASETO
    Form("private-key", r"k[1-4]\.(?:local|secret)\.", _URL_SAFE + "{43,}"),  # PASETO key
    Form("private-key", "AGE-SECRET-KEY-", "(?:PQ-)?1" + _UPPER + "{50,}"),  # age
    Form("private-key", "nsec1", _LOWER + "{58}"),  # Nostr
    Form("private-key", "[xyzt]prv", _ALNUM + "{107}"),  # a wallet's extended key
]
