"""Which of the user's variables agent-written code gets."""

import contextlib
import hashlib
import ipaddress
import itertools
import os
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from boss.system import package_indexes, scratch_home
from boss.system.private_files import is_database_name
from boss.system.secrets import is_secret, secret_parts

_KEYRINGS = ("SSH_AUTH_SOCK", "GPG_AGENT_INFO", "DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR", "KUBECONFIG")
_CALLERS_SETTINGS = re.compile(
    r"PYTEST_(?!DISABLE)\w+|COVERAGE_\w+|COV_CORE_\w+|PYTHONOPTIMIZE|NODE_TEST_\w+|NO_COLOR"
)
_NO_SECRET = re.compile(r"(?i).{0,5}|postgres|password|secret|testing|change-?me")
_DATABASES = (
    r"postgres(?:ql)?|mysql|mariadb|mongo(?:db)?|rediss?|valkey|mssql|sqlserver|oracle|cockroach(?:db)?"
)
_DATABASES += r"|clickhouse|cassandra|neo4j|couchdb|memcached|libsql|turso|supabase|elastic(?:search)?|amqps?"
_DATABASE_NAME = re.compile(rf"(?i)(^|_)({_DATABASES}|database|db|sql|pg(host(addr)?)?)(_|$)")
_DATABASE_URL = re.compile(rf"(?i)\b({_DATABASES}|jdbc|bolt|prisma)[\w+:]*://")
_URL_HOSTS = re.compile(r"://(?:\S*@)?([^/?;\s]*)")
_NAMED_HOST = re.compile(r"(?i)\b(?:host(?:addr)?|server|data source)=(?:tcp:)?([^;&\s]+)")
_ADDRESS_NAME = re.compile(r"(?i)(HOST(S|NAME|ADDR)?|SERVER|ADDR(ESS)?|ENDPOINT)$")


def inherited(project: Path, named: Sequence[str]) -> dict[str, str]:
    """The shell's, without secrets and the addresses of databases elsewhere or in the user's checkout."""
    return {
        name: value
        for name, value in os.environ.items()
        if name not in scratch_home.XDG_FOLDERS.values()
        and not _CALLERS_SETTINGS.fullmatch(name)
        and (
            is_named(name, named)
            or package_indexes.is_setting(name)
            or not _is_withheld(name, value, project)
        )
    }


def for_copy(name: str, value: str, named: Sequence[str]) -> str | None:
    """What a copy of a .env file holds. An app may refuse to load without a secret, so it gets a stand-in."""
    if is_named(name, named):
        return value
    if hosts := database_hosts(name, value):
        return value if all(map(is_local, hosts)) else None
    for secret in secret_parts(name, value):
        if not _NO_SECRET.fullmatch(secret):
            value = value.replace(secret, _stand_in(name, secret))
    return value


def _stand_in(name: str, secret: str) -> str:
    """As long as the secret and with its punctuation, so that a check for hex or base64 passes."""
    digits = itertools.cycle(str(int(hashlib.sha256(os.fsencode(name)).hexdigest(), 16)))
    kept = r"(\\.|^base64:|^https?:|-----[A-Z ]+-----)|[^\W_]"
    return re.sub(kept, lambda match: match[1] or next(digits), secret)


def is_named(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def _is_withheld(name: str, value: str, project: Path) -> bool:
    if (_DATABASE_NAME.search(name) or name == "DATA_DIR" or is_database_name(value)) and str(
        project
    ) in value:
        return True
    hosts = database_hosts(name, value)
    return not all(map(is_local, hosts)) if hosts else name in _KEYRINGS or is_secret(name, value)


def database_hosts(name: str, value: str) -> list[str]:
    """Empty unless the variable is the address of a database."""
    is_database = _DATABASE_NAME.search(name)
    if value.startswith(("sqlite", "file:")):
        return []
    if not (is_database or _DATABASE_URL.search(value) or re.search(r"(?i)\b(dbname|database)=", value)):
        return []
    found = [*_URL_HOSTS.findall(value), *_NAMED_HOST.findall(value), *re.findall(r"@tcp\((.*?)\)", value)]
    found = found or ([value] if is_database and _ADDRESS_NAME.search(name) else [])
    return [host for hosts in found for host in hosts.split(",") if not host.isdigit()]


def is_local(address: str) -> bool:
    host = re.sub(r"^\[(.*)\].*|^([^:]*):[^:]*$", r"\1\2", address).lower()
    with contextlib.suppress(ValueError):
        return (ip := ipaddress.ip_address(host)).is_loopback or ip.is_unspecified
    return host in ("", ".", "localhost") or host.startswith(("/", "%2f")) or host.endswith(".localhost")
