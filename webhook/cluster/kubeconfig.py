"""Chooses the cluster and the user as kubectl does.

The `kubernetes` client merges files in another order, ignores impersonation, and goes on as nobody when a plugin fails.
So it is given one context that we have resolved, and what it makes of that is checked.
"""

import os
import shutil
from ipaddress import ip_address
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote as percent_encode
from urllib.parse import urlsplit
from urllib.request import getproxies_environment

from kubernetes import client, config

from webhook.errors import UserError, read_file
from webhook.fields import Json, mapping_at, mappings_at, text_at
from webhook.text import quote, shorten
from webhook.yamlkit import yamltree

_PATH_FIELDS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")
_OWN_CREDENTIALS = ("token", "tokenFile", "username", "client-certificate", "client-certificate-data")


_OWN_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")


class Access(NamedTuple):
    configuration: Any  # the client's
    impersonation: list[tuple[str, str]]  # headers, of which a name may repeat
    namespace: str = "default"  # for an object that names none


def load(file: str | None, context_name: str | None) -> Access:
    listed = os.environ.get("KUBECONFIG")
    found = (listed or os.path.expanduser("~/.kube/config")).split(os.pathsep)
    files = {path: _read(path) for path in ([file] if file else filter(os.path.exists, found))}
    name = context_name or next(filter(None, (text_at(raw, "current-context") for raw in files.values())), "")
    if name:
        access = _of_context(name, files)
    elif "KUBERNETES_SERVICE_HOST" in os.environ and not (file or listed):
        access = _of_own_pod()
    else:
        raise _no_cluster("the kubeconfig has no `current-context`" if files else "there is no kubeconfig")
    _set_proxy(access.configuration)
    return access


def _no_cluster(why: str) -> UserError:
    return UserError(f"found no cluster to talk to ({shorten(why, 200)}); set KUBECONFIG")


def _read(path: str) -> Json:
    try:
        return mapping_at(yamltree.plain(yamltree.compose(read_file(path).decode("utf-8-sig")).root))
    except (UnicodeDecodeError, yamltree.YamlError) as failure:
        raise _no_cluster(f"{path} is not valid YAML in UTF-8: {failure}") from None


def _of_own_pod() -> Access:
    configuration = client.Configuration(proxy="")
    try:
        config.load_incluster_config(configuration)
    except config.ConfigException as failure:
        raise _no_cluster(str(failure)) from None
    return Access(configuration, [], _OWN_NAMESPACE.read_text().strip() if _OWN_NAMESPACE.exists() else "default")


def _of_context(name: str, files: dict[str, Json]) -> Access:
    context = _entry("context", name, files)
    cluster, user_name = _entry("cluster", text_at(context, "cluster"), files), text_at(context, "user")
    user = _entry("user", user_name, files) if user_name else {}
    scheme = text_at(cluster, "server").partition("://")[0]
    if scheme not in ("http", "https"):
        raise _no_cluster(f"the `server` of the context {quote(name)} does not begin with https://")
    credentials = _credentials(user_name, user) if scheme == "https" else {}  # kubectl sends none in the clear
    resolved = {
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        "clusters": [{"name": name, "cluster": cluster}],
        "users": [{"name": name, "user": credentials}],
    }
    configuration = client.Configuration(proxy="")
    try:
        config.load_kube_config_from_dict(resolved, name, configuration, persist_config=False)
    except Exception as failure:  # the client lets its parsers' and plugins' own errors through
        raise _no_cluster(str(failure)) from None
    source = next((field for field in ("exec", "auth-provider", *_OWN_CREDENTIALS) if field in credentials), None)
    if source and not (configuration.api_key or configuration.cert_file):
        raise UserError(f"the `{source}` of the kubeconfig's user {quote(user_name)} gave no credential")
    return Access(configuration, _impersonation(user), text_at(context, "namespace") or "default")


def _entry(kind: str, name: str, files: dict[str, Json]) -> Json:
    """Finds a context, cluster or user. The first file that has the name wins, and paths start at that file."""
    for path, raw in files.items():
        for entry in mappings_at(raw, f"{kind}s"):
            if entry.get("name") is not None and str(entry["name"]) == name:
                return _anchored(mapping_at(entry, kind), Path(path).absolute().parent)
    raise _no_cluster(f"the kubeconfig has no {kind} {quote(name)}")


def _anchored(fields: Json, folder: Path) -> Json:
    result = {key: str(folder / str(value)) if key in _PATH_FIELDS else value for key, value in fields.items() if value}
    if os.sep in (command := text_at(fields, "exec", "command")):
        result["exec"] = fields["exec"] | {"command": str(folder / command)}
    return result


def _credentials(name: str, user: Json) -> Json:
    credentials = dict(user)
    if any(field in user for field in _OWN_CREDENTIALS):  # client-go then runs no plugin
        credentials.pop("exec", None)
    if "tokenFile" in user:  # it beats `token`
        credentials["token"] = read_file(credentials.pop("tokenFile")).decode(errors="replace")
    if "token" in credentials:
        credentials["token"] = str(credentials["token"]).strip()
    if "exec" in credentials and not shutil.which(command := text_at(user, "exec", "command")):
        hint = text_at(user, "exec", "installHint").strip() or "install it, or put it on the PATH"
        raise UserError(f"the kubeconfig's user {quote(name)} needs the plugin {quote(command)}: {hint}")
    return credentials


def _impersonation(user: Json) -> list[tuple[str, str]]:
    extras = mapping_at(user, "as-user-extra")
    written = {
        "Impersonate-User": user.get("as"),
        "Impersonate-Uid": user.get("as-uid"),
        "Impersonate-Group": user.get("as-groups"),
        **{f"Impersonate-Extra-{percent_encode(key, safe='')}": values for key, values in extras.items()},
    }
    listed = {header: value if isinstance(value, list) else [value] for header, value in written.items() if value}
    # http.client writes a header's text as Latin-1, and the API server reads UTF-8.
    return [(header, str(value).encode().decode("latin-1")) for header, values in listed.items() for value in values]


def _set_proxy(configuration: Any) -> None:
    """Follows Go: `proxy-url` has no exceptions, and the environment's proxy is not for this machine."""
    server = urlsplit(configuration.host)
    if configuration.proxy:
        configuration.no_proxy = ""
    elif not _is_this_machine(server.hostname or ""):
        configuration.proxy = getproxies_environment().get(server.scheme, "")
    scheme, separator, address = configuration.proxy.rpartition("://")
    if separator and scheme not in ("http", "https", "socks5", "socks5h"):
        raise UserError(f"cannot use a {quote(scheme)} proxy; it must be http, https or socks5")
    if address:  # Go has a SOCKS proxy look the name up, which urllib3 calls socks5h
        configuration.proxy = f"{'socks5h' if scheme == 'socks5' else scheme or 'http'}://{address}"


def _is_this_machine(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
