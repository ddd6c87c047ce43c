/* The roster: cards, one a line. It is read and checked whole before anything changes.
 * From reading to concluding, nothing else may change the host's cards or identities. Only
 * roster_apply needs the loop thread, so it leaves all that it can to the other steps. */
#ifndef ISOKEX_TRUST_ROSTER_H
#define ISOKEX_TRUST_ROSTER_H

#include "common/list.h"
#include "daemon/config/config.h"
#include "daemon/config/line_reader.h"
#include "daemon/trust/identities.h"
#include "daemon/util/table.h"

struct host;

/* The part of a struct peer that only roster.c changes. */
struct roster_origin {
    unsigned line; /* 0 for a card from `peer add`. A name never has cards of both kinds. */
    /* Lets a reload recognise a line that has not changed. */
    struct line_digest {
        uint8_t hash[32];
        bool has_address; /* Of its own, and not taken from the name's line before. */
    } digest;
    bool leaves; /* The roster that is being read no longer has this card. */
};

struct roster {
    struct host *host;
    const char *path; /* Borrowed. NULL if the config names none. */
    uint32_t max_peers;
    struct list members; /* One for each name, in the file's order. */
    struct table by_name;
    size_t new_cards, ignored_lines;
    size_t unknown_suites;          /* The lines that were skipped for their suite. */
    bool lists_own[MAX_IDENTITIES]; /* Whether it has the card of identities_at each index. */

    /* Cards that are no longer listed. `revoked` has one for each name that lost all its cards. */
    struct list dropped, revoked;
};

/* Both change nothing in the host. After a failure there is nothing to free. */
bool roster_read(struct roster *roster, struct host *host, const struct config *config,
                 struct error *error);
bool roster_parse(struct roster *roster, struct host *host, struct text *text, uint32_t max_peers,
                  struct error *error);

/* Makes the roster's cards the listed ones, and announces the revocations. */
void roster_apply(struct roster *roster);

/* Logs what roster_apply did, deletes the files of the peers that it took over from `peer add`, and
 * frees the roster. False if such a file is left. */
bool roster_conclude(struct roster *roster, bool audit_additions, struct error *error);

#endif
