"""Which settings belong to one installation, so that a study sets them aside."""

import re

_FOREIGN = {
    "commands, which are never run": r"\w+_command\w*",
    "SSL and logins": r"ssl\w*|krb_\w+|gss_\w+|oauth_\w+|password_encryption|scram_\w+|md5_\w+"
    r"|authentication_timeout|p(re|ost)_auth_delay|db_user_namespace",
    "addresses": r"listen_addresses|port|unix_socket_\w+|bonjour\w*|tcp_\w+|cluster_name",
    "paths and tablespaces": r"\w+_(directory|file)|(dynamic_library|extension_control)_path"
    r"|default_tablespace|temp_tablespaces",
    "logging": r"log_\w+|logging_collector|syslog_\w+|event_source|debug_print_\w+|client_min_\w+",
    "languages": r"lc_\w+|client_encoding",
    "archiving and recovery": r"archive_\w+|recovery_(target\w*|min_apply_delay)",
    "standbys": r"synchronous_standby_names|synchronized_standby_slots|primary_\w+|hot_standby\w*"
    r"|max_standby_\w+|wal_receiver_\w+|sync_replication_slots|default_transaction_read_only",
    "time limits, which would cut loads and paused clients short": (
        r"(statement|lock|transaction|idle_session|idle_in_transaction_session)_timeout"
    ),
    "what pagesweep needs for its counters": r"track_(counts|activities)|restart_after_crash",
}
# Of those, what makes a server do more or less work, or wait for something else.
_OF_SPEED = re.compile(
    r"synchronous_standby_names|synchronized_standby_slots|archive_(mode|command|library|timeout)"
    r"|default_tablespace|temp_tablespaces|ssl|track_(counts|activities)|debug_print_\w+"
    r"|log_(statement|duration|min_duration_\w+|\w+_sample_rate|\w+_stats)"
)


def affects_speed(name: str) -> bool:
    return not foreign_because(name) or bool(_OF_SPEED.fullmatch(name))


def foreign_because(name: str) -> str | None:
    """What a setting is about, if that is one installation and not the way that it works."""
    return next((why for why, names in _FOREIGN.items() if re.fullmatch(names, name)), None)
