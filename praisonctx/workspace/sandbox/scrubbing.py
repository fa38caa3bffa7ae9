"""Taking tokens out of package managers' settings. Comments are treated alike, since people keep old tokens there."""

import re
lazy from urllib.parse import quote

_SECRET = r"(?:token|pass|password|passwd|passphrase|secret|_auth|authident|key)"


def without_logins(text: str) -> str:
    """Drop `user:password@` from URLs, and from a proxy that has no scheme. The user of an ssh URL is no secret."""
    if "@" not in text:
        return text
    return re.sub(r"""(?i)(https?\\?://|socks5h?://|proxy[ \t]*[=:][ \t]*["']?)[^/\s"]*@""", r"\1", text)


def without_secret_lines(text: str) -> str:
    """Drop the lines of npm's or yarn's settings that hold a token, or name a variable or a key file for one."""
    secret = rf"""(?i)[#;\s]*[^=\s]*(?:{_SECRET}|keyfile|certfile)["']?(?:\s*=|:?\s+\S)"""
    return "".join(line for line in without_logins(text).splitlines(keepends=True) if not re.match(secret, line))


def without_secret_strings(text: str) -> str:
    """Empty the quoted tokens in TOML or in a Gradle script."""
    # A quote before one of these characters names a variable, or ends a string, as in `"token " + name`.
    secret = rf"""(?i)({_SECRET}[ \t]*[=( ][ \t]*)(?:"(?![$\s,)])(?:[^"\\\n]|\\.)+"|'(?![\s,)])[^'\n]+')"""
    return re.sub(secret, r'\1""', without_logins(text))


def without_secret_properties(text: str) -> str:
    """Drop the proxy from Java properties, and empty the tokens: a build fails on a property that is missing."""
    text = re.sub(r"(?im)^[#! \t]*systemProp\.[\w.]*proxy.*\n?", "", without_logins(text))
    return re.sub(rf"(?im)^([#! \t]*[\w.-]*{_SECRET})[ \t=:](?:.*\\\n)*.*", r"\1=", text)


def no_proxy_in(text: str) -> str:
    """Return the hosts that npm's settings keep from the proxy, with commas between."""
    return ",".join(re.findall(r"""(?m)^[ \t]*no-?proxy(?:\[\])?[ \t]*=[ \t]*["']?([^"'\r\n;#]*)""", text))


def proxy_in(text: str) -> str | None:
    """Return the proxy that npm's, pip's or cargo's settings name, preferring the one for https."""
    if "proxy" not in text:
        return None
    found = dict(re.findall(r"""(?m)^[ \t]*(https-|)(?:http\.)?proxy[ \t]*[=:][ \t]*["']?([^\s"']*:[^\s"']+)""", text))
    proxy: str | None = found.get("https-") or found.get("")
    return proxy


def java_proxy_in(text: str) -> str | None:
    """Return the proxy that Gradle's properties name for https."""
    found = dict(re.findall(r"(?m)^[ \t]*systemProp\.https\.proxy(\w+)[ \t]*[=:][ \t]*(\S+)", text))
    if "Host" not in found:
        return None
    login = f"{quote(found['User'], '')}:{quote(found.get('Password', ''), '')}@" if "User" in found else ""
    return f"{login}{found['Host']}:{found.get('Port', 443)}"
