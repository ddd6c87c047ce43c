#include "daemon/trust/first_start.h"

#include <sodium.h>
#include <unistd.h>

#include "daemon/config/insecure.h"
#include "daemon/trust/identity_file.h"
#include "daemon/trust/identity_keygen.h"
#include "daemon/trust/pair_cache.h"
#include "daemon/trust/peer_files.h"
#include "daemon/util/log.h"

static void choose_name(struct host *host)
{
    char machine[256] = "";

    if (!host->config->name && gethostname(machine, sizeof machine - 1) != 0)
        machine[0] = '\0';
    const char *name = host->config->name ? host->config->name : *machine ? machine : "localhost";
    for (size_t i = 0; i < NAME_MAX_LENGTH && name[i]; i++)
        host->name[i] = (char)(name_is_valid(&name[i], 1) ? name[i] : '-');
}

struct first_identity {
    struct host *host;
    struct error *error;
    bool finished;
    struct own_identity *identity;
};

static void on_generated(void *owner, struct job_list *jobs)
{
    struct first_identity *creation = owner;

    creation->identity = identity_from_jobs(creation->host, jobs, creation->error);
    creation->finished = true;
}

static bool store_first(struct host *host, struct own_identity *identity, struct error *error)
{
    struct state_file file = {0};
    struct identity_edit edit = {.added = identity};
    bool ok = identity_file_encode(&file, host, &edit, error) &&
              state_write(&host->state, IDENTITIES_FILE, STATE_IDENTITIES, &file, error);

    state_file_free(&file);
    identity->shown = true;
    identities_change(host, &edit);
    return ok;
}

/* The keys are made on the workers, whose stacks are large enough and are wiped. */
static bool create_first(struct host *host, struct error *error)
{
    struct suite suite = suite_of_setting(host->config->suite, SUITE_DEFAULT);
    struct identity_plan plan = identity_plan_for(host, suite, NULL);
    struct first_identity creation = {.host = host, .error = error};
    char hex[2 * FINGERPRINT_BYTES + 1];

    if (!identity_generate(host, &plan, on_generated, &creation, error))
        return false;
    while (!creation.finished)
        uv_run(host->loop, UV_RUN_ONCE);
    if (!creation.identity || !store_first(host, creation.identity, error))
        return false;
    sodium_bin2hex(hex, sizeof hex, creation.identity->keys.card->fingerprint, FINGERPRINT_BYTES);
    log_info("created a new identity named \"%s\" in %s: suite %s, fingerprint %s", host->name,
             host->state.path, suite_name(suite).text, hex);
    return true;
}

static bool refuse_orphan(void *context, const char *file_name, struct error *error)
{
    const struct state *state = context;

    return FAIL(error, 0,
                "%s/" IDENTITIES_FILE " is missing, though %s shows that there was one; restore it "
                "from a backup, or move the folder away to start as a new host",
                state->path, file_name);
}

static bool check_never_had_one(struct state *state, struct error *error)
{
    if (state->folder >= 0 && faccessat(state->folder, PAIRS_FILE, F_OK, 0) == 0)
        return refuse_orphan(state, PAIRS_FILE, error);
    return state_list(state, PEER_FILE_ENDING, refuse_orphan, state, error);
}

static void warn_of_unused_choices(const struct host *host, struct suite suite)
{
    const struct identity *identity = identities_newest(host, suite);
    struct identity_plan plan = identity_plan_for(host, suite, identity);

    if (identity->space && strcmp(plan.key_space, identity->space->name) != 0)
        log_warning("the stored identity's key space is %s, not %s; change it with: isokex "
                    "identity rotate",
                    identity->space->name, plan.key_space);
    if (plan.with_mldsa != identity->card->has_mldsa)
        log_warning("the stored identity does not sign with %s; change that with: isokex identity "
                    "rotate",
                    host->config->sign);
}

static bool check_against_config(const struct host *host, struct error *error)
{
    const struct config *config = host->config;
    struct suite first = identities_at(host, 0)->card->suite;
    struct suite wanted = suite_of_setting(config->suite, first);

    if (config->name && strcmp(config->name, host->name) != 0)
        return FAIL(error, 0,
                    "the identity in %s is named \"%s\", not \"%s\", and its name is part of its "
                    "fingerprint; drop --name, or give another --state for a new identity",
                    host->state.path, host->name, config->name);
    if (!identities_in_suite(host, wanted, 0) &&
        faccessat(host->state.folder, removed_suite_file(wanted).name, F_OK, 0) == 0) {
        log_warning(
            "the suite %s was removed from this host; drop --suite, or `suite` in the config",
            suite_name(wanted).text);
        wanted = first;
    }
    if (!identities_in_suite(host, wanted, 0))
        return FAIL(error, 0,
                    "the identity in %s is in the suite %s, not %s; drop --suite, and add that "
                    "suite with: isokex identity create --suite %s",
                    host->state.path, suite_name(first).text, suite_name(wanted).text,
                    suite_name(wanted).text);
    if (!suite_admit(wanted, config->allow_insecure, CURE_DAEMON_FLAG, error)) {
        error_prefix(error, "the identity in %s: ", host->state.path);
        return false;
    }
    warn_of_unused_choices(host, wanted);
    return true;
}

static void warn_of_insecure_suites(const struct host *host)
{
    const struct identity *identity;

    for (size_t i = 0; (identity = identities_at(host, i)); i++) {
        struct suite suite = identity->card->suite;

        if (suite_is_insecure(suite))
            log_warning("the suite %s is insecure%s: %s", suite_name(suite).text,
                        host->config->allow_insecure ? "" : " and stays unused",
                        suite_insecure_reason(suite).text);
    }
}

bool first_start_identities(struct host *host, struct error *error)
{
    bool ok;

    if (!identity_file_load(host, error))
        return false;
    if (identities_count(host)) {
        ok = check_against_config(host, error);
    } else {
        choose_name(host);
        ok = check_never_had_one(&host->state, error) && (!host->loop || create_first(host, error));
    }
    if (ok)
        warn_of_insecure_suites(host);
    return ok;
}
