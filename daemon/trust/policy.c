#include "daemon/trust/policy.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "common/escape.h"
#include "daemon/config/insecure.h"
#include "daemon/trust/audit.h"
#include "daemon/trust/blocks.h"
#include "daemon/trust/host.h"
#include "daemon/trust/known_peers.h"
#include "daemon/util/tally.h"

struct policy {
    struct tally rates; /* This second's requests, by uid and service. */
};

struct policy *policy_new(void)
{
    return calloc(1, sizeof(struct policy));
}

void policy_free(struct policy *policy)
{
    if (policy)
        tally_clear(&policy->rates);
    free(policy);
}

void policy_tick(struct host *host)
{
    tally_clear(&host->policy->rates);
}

const char *policy_service_name(const char *service)
{
    return service && *service ? service : DEFAULT_SERVICE;
}

static bool has_id(const struct ids *ids, uint32_t id)
{
    for (size_t i = 0; i < ids->count; i++)
        if (ids->items[i] == id)
            return true;
    return false;
}

static bool is_granted(const struct service *service, const struct credentials *caller)
{
    if (has_id(&service->uids, caller->uid))
        return true;
    for (size_t i = 0; i < caller->group_count; i++)
        if (has_id(&service->gids, caller->groups[i]))
            return true;
    return false;
}

static bool lists_peer(const struct service *service, const char *peer)
{
    for (size_t i = 0; i < service->peers.count; i++)
        if (fnmatch(service->peers.items[i], peer, 0) == 0)
            return true;
    return false;
}

/* The settings of a [service] section, which apply to the owner too. Returns as judge does. */
static const char *judge_section(const struct service *service, const struct access *access,
                                 struct error *error)
{
    if (access->peer && !lists_peer(service, access->peer))
        return FAIL_WITH(
            "peer", error, ERROR_CODE(DENIED),
            "the policy does not allow the peer %s for this service; add it to peers in "
            "[service %s]",
            QUOTE(access->peer), service->name);
    if (access->anonymous && !service->anonymous)
        return FAIL_WITH(
            "anonymous", error, ERROR_CODE(DENIED),
            "the policy does not allow anonymous clients (optls) for this service; set "
            "anonymous = yes in [service %s]",
            service->name);
    if (access->insecure && !service->insecure)
        return FAIL_WITH(
            "insecure", error, ERROR_CODE(INSECURE),
            "the policy does not allow an insecure suite for this service; set insecure = yes "
            "in [service %s]",
            service->name);
    return NULL;
}

/* NULL if the access is allowed. Otherwise sets the error, and returns the audit line's cause. */
static const char *judge(const struct host *host, const struct access *access, struct error *error)
{
    const char *name = policy_service_name(access->service);
    const struct service *service = config_service(host->config, name);
    const struct credentials *caller = access->caller;

    if (!name_is_valid(name, strlen(name)))
        return FAIL_WITH("name", error, ERROR_CODE(INVALID),
                         "%s is not a service's name: use 1 to 63 of A-Z a-z 0-9 . _ -",
                         QUOTE(name));
    /* The same words with or without a section, so that outsiders learn nothing of the config. */
    if (caller && !caller->is_owner && !(service && is_granted(service, caller)))
        return FAIL_WITH(
            "user", error, ERROR_CODE(DENIED),
            "the policy does not grant the service \"%s\" to uid %u; an administrator can "
            "add it to users or groups in [service %s]",
            name, caller->uid, name);
    if (!service && !host->config->allow_unlisted_services)
        return FAIL_WITH("service", error, ERROR_CODE(DENIED),
                         "the policy allows only services that have a section in the config; add "
                         "[service %s], or set allow-unlisted-services = yes",
                         name);
    if (access->insecure && !host->config->allow_insecure)
        return FAIL_WITH(
            "insecure", error, ERROR_CODE(INSECURE),
            "the suite is insecure, having neither CSIDH nor ML-KEM; to use it all the "
            "same, " CURE_DAEMON_FLAG);
    return service ? judge_section(service, access, error) : NULL;
}

bool policy_allows(const struct host *host, const struct access *access, struct error *error)
{
    struct error ignored;

    return !judge(host, access, error ? error : &ignored);
}

/* Counts the request against its service's `rate`. Returns as judge does. */
static const char *charge_rate(struct host *host, const struct access *access, struct error *error)
{
    const struct service *service =
        config_service(host->config, policy_service_name(access->service));
    char key[16 + NAME_MAX_LENGTH];

    if (!service || !service->rate || !access->caller)
        return NULL;
    if (access_count(access) > service->rate)
        return FAIL_WITH("rate", error, ERROR_CODE(LIMIT),
                         "a batch of %zu keys is more than the quota of %u requests a second; ask "
                         "for fewer, or raise rate in [service %s]",
                         access_count(access), service->rate, service->name);

    int size = snprintf(key, sizeof key, "%u %s", access->caller->uid, service->name);
    struct tally_entry *entry = tally_get(&host->policy->rates, key, (size_t)size);
    if (!entry) {
        error_no_memory(error);
        return "memory";
    }
    if (entry->count + access_count(access) <= service->rate) {
        entry->count += access_count(access);
        return NULL;
    }
    return FAIL_WITH(
        "rate", error, ERROR_CODE(BUSY),
        "uid %u is over the quota of %u requests a second; try again, or raise rate in "
        "[service %s]",
        access->caller->uid, service->rate, service->name);
}

static void audit_service(struct host *host, const struct access *access, const char *cause)
{
    struct access named = *access;

    named.service = policy_service_name(access->service);
    audit_access(host, &named, cause);
}

bool policy_admit(struct host *host, const struct access *access, struct error *error)
{
    const char *cause = judge(host, access, error);

    if (!cause)
        cause = charge_rate(host, access, error);
    if (cause)
        audit_service(host, access, cause);
    return !cause;
}

bool policy_permits(struct host *host, const struct access *access, struct error *error)
{
    const char *cause = judge(host, access, error);

    if (cause)
        audit_service(host, access, cause);
    return !cause;
}

/* Completes the access from the proof, and judges it. Only a denial is audited. */
static bool judge_key(struct host *host, struct access *access, const struct ake_result *proof,
                      struct error *error)
{
    access->peer = proof->peer_proven ? proof->peer_name : NULL;
    access->insecure = proof->insecure;
    if (access->peer && !known_find(host, access->peer))
        return FAIL(error, ERROR_CODE(REVOKED), "the peer %s was %s", QUOTE(access->peer),
                    blocks_contain(host, access->peer) ? "blocked" : "removed");
    return policy_permits(host, access, error);
}

bool policy_would_grant(struct host *host, struct access access, const struct ake_result *proof,
                        struct error *error)
{
    return judge_key(host, &access, proof, error);
}

bool policy_grant(struct host *host, struct access access, const struct ake_result *proof,
                  struct error *error)
{
    if (!judge_key(host, &access, proof, error))
        return false;
    audit_service(host, &access, NULL);
    return true;
}

bool policy_admit_any(struct host *host, const struct credentials *caller, const char *action,
                      struct error *error)
{
    if (caller->is_owner)
        return true;
    for (size_t i = 0; i < host->config->service_count; i++)
        if (is_granted(&host->config->services[i], caller))
            return true;
    audit_access(host, &(struct access){.action = action, .caller = caller}, "user");
    return FAIL(error, ERROR_CODE(DENIED),
                "the policy grants no service to uid %u; an administrator can add it to users or "
                "groups in a [service] section",
                caller->uid);
}

bool policy_admit_owner(struct host *host, const struct credentials *caller, const char *action,
                        struct error *error)
{
    if (caller->is_owner)
        return true;
    audit_access(host, &(struct access){.action = action, .caller = caller}, "owner");
    return FAIL(error, ERROR_CODE(DENIED),
                "only root and the daemon's own user may manage peers and identities; run this as "
                "one of them, not as uid %u",
                caller->uid);
}

bool policy_admit_quota(struct host *host, const struct credentials *caller, const char *what,
                        size_t held, uint32_t limit, struct error *error)
{
    if (held < limit || caller->is_owner)
        return true;
    audit_access(host, &(struct access){.action = what, .caller = caller}, "quota");
    return FAIL(error, ERROR_CODE(BUSY),
                "uid %u has used its quota of %u %s; close some, or raise max-%s-per-user",
                caller->uid, limit, what, what);
}
