#include "daemon/x509/authorities.h"

#include <stdlib.h>
#include <string.h>

#include "common/address.h"
#include "common/escape.h"
#include "daemon/config/authority_section.h"
#include "daemon/config/settings.h"
#include "daemon/x509/issuers.h"

struct authority {
    struct authority_section section; /* A copy, without `ca`. */
    struct issuers *issuers;
};

struct authorities {
    atomic_size_t references;
    size_t count;
    struct authority all[];
};

static bool copy_text(char **copy, const char *text)
{
    return !text || (*copy = strdup(text));
}

static bool copy_section(struct authority_section *copy, const struct authority_section *section)
{
    struct words *names = &copy->names;

    names->items = calloc(section->names.count, sizeof *names->items);
    for (; names->items && names->count < section->names.count; names->count++)
        if (!copy_text(&names->items[names->count], section->names.items[names->count]))
            return false;
    return names->items && copy_text(&copy->name, section->name) &&
           copy_text(&copy->crl, section->crl) && copy_text(&copy->subject, section->subject) &&
           copy_text(&copy->address, section->address);
}

static bool load(struct authority *authority, const struct authority_section *section,
                 struct error *error)
{
    if (!copy_section(&authority->section, section))
        return error_no_memory(error);
    authority->issuers = issuers_load(section->ca, section->crl, error);
    return authority->issuers != NULL;
}

struct authorities *authorities_load(const struct config *config, struct error *error)
{
    struct authorities *authorities =
        calloc(1, sizeof *authorities + config->authority_count * sizeof(struct authority));

    if (!authorities) {
        error_no_memory(error);
        return NULL;
    }
    atomic_init(&authorities->references, 1);
    authorities->count = config->authority_count;
    for (size_t i = 0; i < authorities->count; i++) {
        const struct authority_section *section = &config->authorities[i];

        if (!load(&authorities->all[i], section, error)) {
            error_prefix(error, "%s:%u: [authority %s]: ", config->path, section->line,
                         section->name);
            authorities_release(authorities);
            return NULL;
        }
    }
    return authorities;
}

struct authorities *authorities_hold(struct authorities *authorities)
{
    atomic_fetch_add(&authorities->references, 1);
    return authorities;
}

void authorities_release(struct authorities *authorities)
{
    if (!authorities || atomic_fetch_sub(&authorities->references, 1) > 1)
        return;
    for (size_t i = 0; i < authorities->count; i++) {
        struct authority *authority = &authorities->all[i];

        settings_free(&authority->section, authority_settings);
        free(authority->section.name);
        issuers_free(authority->issuers);
    }
    free(authorities);
}

size_t authorities_count(const struct authorities *authorities)
{
    return authorities->count;
}

/* The first whose names match. No other may vouch for the name, even if this one does not. */
static const struct authority *find(const struct authorities *authorities, const char *name,
                                    struct error *error)
{
    if (!authorities->count)
        return FAIL_WITH(NULL, error, ERROR_CODE(DENIED),
                         "no authority may vouch for %s: this host's config has no [authority] "
                         "section",
                         QUOTE(name));
    if (!endorsement_allows_name(name))
        return FAIL_WITH(NULL, error, ERROR_CODE(DENIED),
                         "no authority may vouch for %s: an endorsed name is in lower case, and "
                         "has 1 to 63 of a-z 0-9 . _ -",
                         QUOTE(name));
    for (size_t i = 0; i < authorities->count; i++) {
        const struct words *names = &authorities->all[i].section.names;

        for (size_t j = 0; j < names->count; j++)
            if (authority_pattern_matches(names->items[j], name))
                return &authorities->all[i];
    }
    return FAIL_WITH(NULL, error, ERROR_CODE(DENIED),
                     "no authority may vouch for \"%s\": it matches the `names` of none%s", name,
                     strchr(name, '.') ? ", where no wildcard matches a dot" : "");
}

bool authorities_cover(const struct authorities *authorities, const char *name, struct error *error)
{
    return find(authorities, name, error) != NULL;
}

bool authorities_address(char address[CARD_MAX_ADDRESS_LENGTH + 1],
                         const struct authorities *authorities, const char *name)
{
    struct error ignored;
    const struct authority *authority = find(authorities, name, &ignored);
    const char *template = authority ? authority->section.address : NULL;

    return template && authority_fill_in(address, CARD_MAX_ADDRESS_LENGTH + 1, template, name) &&
           address_fits_card(address);
}

/* card_parse is lenient, but what was signed must be the one way to write this card. */
static bool check_card(const struct endorsement *endorsement, const struct card *card,
                       struct error *error)
{
    char text[CARD_MAX_TEXT_BYTES];
    size_t size = card_format(text, card, NULL);

    return (size == endorsement->card_size && memcmp(text, endorsement->card, size) == 0) ||
           FAIL(error, ERROR_CODE(DENIED), "its card is not written as `isokex id` writes it");
}

static bool check_times(const struct endorsement *endorsement, uint64_t now, struct error *error)
{
    if (now >= endorsement->expires)
        return FAIL(error, ERROR_CODE(DENIED),
                    "it expired at %s; run `isokex endorse` on that host again",
                    utc_time(endorsement->expires).text);
    if (endorsement->issued > now + ENDORSEMENT_SKEW_SECONDS)
        return FAIL(error, ERROR_CODE(DENIED),
                    "it was issued in the future, at %s; check the clocks of both hosts",
                    utc_time(endorsement->issued).text);
    return true;
}

enum verdict authorities_verify(struct vouching *vouching, const struct authorities *authorities,
                                const struct endorsement *endorsement, const struct card *card,
                                uint64_t now, struct error *error)
{
    const struct authority *authority = find(authorities, card->name, error);
    enum verdict verdict = VERDICT_REFUSED;
    char subject[SUBJECT_MAX_LENGTH + 1];

    *vouching = (struct vouching){0};
    if (!authority)
        return VERDICT_REFUSED;
    if (!authority_fill_in(subject, sizeof subject, authority->section.subject, card->name))
        error_set(error, ERROR_CODE(DENIED), "its subject would be too long");
    else if (check_card(endorsement, card, error) && check_times(endorsement, now, error))
        verdict = issuers_verify(vouching, authority->issuers, endorsement, subject, now, error);
    if (verdict != VERDICT_VOUCHED)
        error_prefix(error,
                     "[authority %s] %s the endorsement of \"%s\": ", authority->section.name,
                     verdict == VERDICT_REFUSED ? "refuses" : "cannot judge", card->name);
    return verdict;
}

void authorities_report(const struct authorities *authorities, uint64_t now, bool for_owner,
                        struct findings *findings)
{
    for (size_t i = 0; i < authorities->count; i++) {
        const struct authority_section *section = &authorities->all[i].section;
        struct error cause;

        if (issuers_check_crls(authorities->all[i].issuers, now, &cause))
            continue;
        if (for_owner)
            findings_add(&findings->problems,
                         "[authority %s] refuses new handshakes: the CRL file %s %s; put a current "
                         "CRL of every issuer there, and run: isokex reload",
                         section->name, section->crl, cause.text);
        else
            findings_add(&findings->problems,
                         "an authority refuses new handshakes, since a CRL is missing or stale");
        return; /* One sentence for each kind of trouble. */
    }
}
