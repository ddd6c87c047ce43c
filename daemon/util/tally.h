/* Counters named by short byte strings. A zeroed tally is empty. */
#ifndef ISOKEX_UTIL_TALLY_H
#define ISOKEX_UTIL_TALLY_H

#include "common/list.h"
#include "daemon/util/table.h"

struct tally_entry {
    struct table_node node;
    struct list link;
    uint64_t count;
    size_t size;
    char key[];
};

struct tally {
    struct table table;
    struct list entries; /* Oldest first. */
};

/* NULL if there is none. */
struct tally_entry *tally_find(const struct tally *tally, const void *key, size_t size);

/* Adds an entry with a count of 0 if there is none. NULL if memory is short. */
struct tally_entry *tally_get(struct tally *tally, const void *key, size_t size);

/* 0 if there is no such entry. */
uint64_t tally_count(const struct tally *tally, const void *key, size_t size);

/* Lowers the count by one, and drops the entry at 0. */
void tally_release(struct tally *tally, struct tally_entry *entry);

void tally_drop(struct tally *tally, struct tally_entry *entry);

/* Frees everything, and leaves the tally ready for use. */
void tally_clear(struct tally *tally);

#endif
