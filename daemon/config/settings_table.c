/* Every flag and config key. A test checks that docs/configuration.md agrees with these tables. */
#include "daemon/config/settings.h"

#include "common/address.h"
#include "common/escape.h"
#include "common/list.h"
#include "crypto/ake/identity.h"
#include "daemon/config/authority_section.h"

#include <string.h>

#define SECOND UINT64_C(1000)
#define DAY (86400 * SECOND)
#define MILLION 1000000

static bool check_name(const char *text, struct error *error)
{
    return name_is_valid(text, strlen(text)) ||
           FAIL(error, 0, "%s is not a name: use 1 to 63 of A-Z a-z 0-9 . _ -", QUOTE(text));
}

static bool check_suite(const char *text, struct error *error)
{
    struct suite suite;
    struct fault fault;

    return suite_parse(&suite, text, strlen(text), &fault) || error_from_fault(error, &fault);
}

static bool check_sign(const char *text, struct error *error)
{
    struct fault fault;
    bool with_mldsa;

    return identity_parse_signing(&with_mldsa, text, &fault) || error_from_fault(error, &fault);
}

/* This checks only the name: the default suite's csidh512 has every key space. config.c checks it
 * against the suite that is chosen. */
static bool check_key_space(const char *text, struct error *error)
{
    const struct csidh_space *space;
    struct fault fault;

    return suite_key_space(&space, SUITE_DEFAULT, text, &fault) || error_from_fault(error, &fault);
}

static bool check_backend(const char *text, struct error *error)
{
    char names[96] = "";
    size_t used = 0;

    if (backend_choose(text))
        return true;
    for (size_t i = 0; backend_built(i) && used < sizeof names; i++) {
        const char *name = backend_built(i)->name;

        if (backend_choose(name) == backend_built(i))
            used += (size_t)snprintf(names + used, sizeof names - used, " %s", name);
    }
    return FAIL(error, 0, "this build cannot run the back end %s on this CPU; choose from:%s",
                QUOTE(text), names);
}

static bool check_address(const char *text, struct error *error)
{
    struct address address;
    const char *flaw = address_parse(&address, text);

    return !flaw || FAIL(error, 0, "%s is not an address: %s", QUOTE(text), flaw);
}

static bool check_pattern(const char *text, struct error *error)
{
    for (const char *at = text; *at; at++)
        if (*at != '*' && *at != '?' && !name_is_valid(at, 1))
            return FAIL(error, 0,
                        "%s is not a peer's name: use A-Z a-z 0-9 . _ - and the wildcards * and ?, "
                        "with blanks between names",
                        QUOTE(text));
    return true;
}

#define FIELD(type, field) .offset = offsetof(struct type, field), sizeof((struct type *)0)->field
#define KEY(key, type, field, when, value, text, ...)                                              \
    {                                                                                              \
        key, SETTING_##type, FIELD(config, field), SETTING_##when, value, text, __VA_ARGS__        \
    }
#define ANY .check = NULL
#define RANGE(low, high) .least = (low), .most = (high)

const struct setting daemon_settings[] = {
    KEY("config", PATH, path, FLAG_ONLY, NULL, "the config file", ANY),
    KEY("check", SWITCH, check, FLAG_ONLY, NULL, "check the config, roster and state, and exit",
        ANY),
    KEY("help", SWITCH, help, FLAG_ONLY, NULL, "print this, and exit", ANY),
    KEY("version", SWITCH, version, FLAG_ONLY, NULL, "print the version, and exit", ANY),

    KEY("state", PATH, state, FIXED, NULL, "the folder of identities and peers", ANY),
    KEY("socket", PATH, socket, FIXED, NULL, "the Unix socket for clients", ANY),
    KEY("listen", TEXT, listen, FIXED, NULL, "HOST:PORT to accept links on",
        .check = check_address),
    KEY("roster", PATH, roster, RELOADED, NULL, "a file of peers' cards, one a line", ANY),
    KEY("name", TEXT, name, FIXED, NULL, "this host's name in its cards (the host name)",
        .check = check_name),
    KEY("suite", TEXT, suite, FIXED, NULL, "the first identity's suite (" SUITE_DEFAULT_NAME ")",
        .check = check_suite),
    KEY("prefer-suite", TEXT, prefer_suite, RELOADED, NULL,
        "the suite for peers that have cards in several (their newest)", .check = check_suite),
    KEY("sign", TEXT, sign, FIXED, NULL, "a new identity's signature scheme (ed25519)",
        .check = check_sign),
    KEY("key-space", TEXT, key_space, FIXED, NULL, "a new identity's CSIDH key space (ctidh)",
        .any_case = true, .check = check_key_space),
    KEY("one-time-key-space", TEXT, one_time_key_space, FIXED, NULL,
        "the key space of one-time keys (the identity's)", .any_case = true,
        .check = check_key_space),
    KEY("allow-insecure", SWITCH, allow_insecure, FIXED, "no",
        "allow suites with neither CSIDH nor ML-KEM", ANY),
    KEY("allow-unlisted-services", SWITCH, allow_unlisted_services, RELOADED, "yes",
        "allow services that have no [service] section", ANY),
    KEY("workers", NUMBER, workers, FIXED, NULL, "worker threads (one for each CPU in the quota)",
        RANGE(1, MAX_WORKERS)),
    KEY("backend", TEXT, backend, FIXED, NULL, "portable, adx, avx2, ifma or aarch64 (the fastest)",
        .any_case = true, .check = check_backend),
    KEY("stock", NUMBER, stock, FIXED, "16", "one-time keys, and recent peers, to work ahead for",
        RANGE(0, 4096)),
    KEY("seccomp", SWITCH, seccomp, FIXED, "yes", "filter system calls", ANY),
    KEY("debuggable", SWITCH, debuggable, FIXED, "no", "allow debuggers and core dumps", ANY),

    KEY("log-level", LEVEL, log_level, RELOADED, "info", "error, warning, info or debug", ANY),
    KEY("log-rate", NUMBER, log_rate, RELOADED, "20",
        "log lines a second of each kind; 0 for no limit", RANGE(0, MILLION)),
    KEY("audit-grants", SWITCH, audit_grants, RELOADED, "yes", "log grants as well as denials",
        ANY),

    KEY("max-frame", NUMBER, max_frame, FIXED, "65536", "most bytes in a request",
        RANGE(1024, 65536)),
    KEY("max-context", NUMBER, max_context, FIXED, "4096", "most bytes in a context",
        RANGE(0, 32768)),
    KEY("max-connections", NUMBER, max_connections, FIXED, "4096",
        "most connections from local clients", RANGE(1, MILLION)),
    KEY("max-connections-per-user", NUMBER, max_connections_per_user, RELOADED, "1024",
        "most connections from one user", RANGE(1, MILLION)),
    KEY("max-requests", NUMBER, max_requests, FIXED, "256",
        "most requests in flight on a connection", RANGE(1, 65536)),
    KEY("max-queue", TIME, max_queue_ms, FIXED, "10s", "most queued work; more is refused as busy",
        RANGE(1, DAY)),
    KEY("max-handshakes", NUMBER, max_handshakes, RELOADED, "10000",
        "most relayed handshakes open at once", RANGE(1, MILLION)),
    KEY("handshake-timeout", TIME, handshake_timeout_ms, RELOADED, "30s",
        "time for a relayed handshake; slow suites get more", RANGE(10, DAY)),
    KEY("max-peers", NUMBER, max_peers, RELOADED, "10000", "most peers", RANGE(1, MILLION)),
    KEY("max-endorsed-peers", NUMBER, max_endorsed_peers, RELOADED, "4096",
        "most endorsed cards in memory", RANGE(1, MILLION)),
    KEY("max-keys", NUMBER, max_keys, RELOADED, "1000000", "most keys held by id",
        RANGE(1, 100 * MILLION)),
    KEY("max-keys-per-user", NUMBER, max_keys_per_user, RELOADED, "250000",
        "most keys by id made by one user", RANGE(1, 100 * MILLION)),
    KEY("max-keys-per-peer", NUMBER, max_keys_per_peer, RELOADED, "500000",
        "most keys by id made by one peer", RANGE(1, 100 * MILLION)),
    KEY("key-ttl", TIME, key_ttl_ms, RELOADED, "5m",
        "life of a key by id, unless the caller gives one", RANGE(10, 30 * DAY)),
    KEY("max-key-ttl", TIME, max_key_ttl_ms, RELOADED, "1h",
        "longest life that a caller may give a key", RANGE(10, 30 * DAY)),
    KEY("max-watches-per-user", NUMBER, max_watches_per_user, RELOADED, "1024",
        "most watches by one user", RANGE(1, MILLION)),
    KEY("max-grant-watches-per-user", NUMBER, max_grant_watches_per_user, RELOADED, "20000",
        "most peers that one user's tunnels and TLS programs follow", RANGE(1, MILLION)),
    KEY("max-strangers", NUMBER, max_strangers, RELOADED, "1024",
        "most TCP connections not yet authenticated", RANGE(1, MILLION)),
    KEY("link-renew", TIME, link_renew_ms, RELOADED, "2m", "time between a link's handshakes",
        RANGE(10, DAY)),
    KEY("link-timeout", TIME, link_timeout_ms, RELOADED, "15s",
        "time without traffic that closes a link", RANGE(10, DAY)),
    {0},
};

_Static_assert(COUNT_OF(daemon_settings) <= MAX_SETTINGS, "raise MAX_SETTINGS");

const struct setting service_settings[] = {
    {"users", SETTING_WORDS, FIELD(service, users)},
    {"groups", SETTING_WORDS, FIELD(service, groups)},
    {"peers", SETTING_WORDS, FIELD(service, peers), .check = check_pattern},
    {"anonymous", SETTING_SWITCH, FIELD(service, anonymous)},
    {"insecure", SETTING_SWITCH, FIELD(service, insecure)},
    {"rate", SETTING_NUMBER, FIELD(service, rate), RANGE(0, 100 * MILLION)},
    {0},
};

const struct setting authority_settings[] = {
    {"ca", SETTING_PATH, FIELD(authority_section, ca)},
    {"crl", SETTING_PATH, FIELD(authority_section, crl)},
    {"names", SETTING_WORDS, FIELD(authority_section, names), .check = authority_check_pattern},
    {"subject", SETTING_TEXT, FIELD(authority_section, subject), .initial = "%s",
     .check = authority_check_subject},
    {"address", SETTING_TEXT, FIELD(authority_section, address), .check = authority_check_address},
    {0},
};
