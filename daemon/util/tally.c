#include "daemon/util/tally.h"

#include <stdlib.h>
#include <string.h>

struct tally_entry *tally_find(const struct tally *tally, const void *key, size_t size)
{
    table_for_each_match(node, &tally->table, table_hash(key, size)) {
        struct tally_entry *entry = container_of(node, struct tally_entry, node);

        if (entry->size == size && memcmp(entry->key, key, size) == 0)
            return entry;
    }
    return NULL;
}

struct tally_entry *tally_get(struct tally *tally, const void *key, size_t size)
{
    struct tally_entry *entry = tally_find(tally, key, size);

    if (entry)
        return entry;
    entry = calloc(1, sizeof *entry + size);
    if (!entry)
        return NULL;
    entry->size = size;
    memcpy(entry->key, key, size);
    table_insert(&tally->table, &entry->node, table_hash(key, size));
    list_append(&tally->entries, &entry->link);
    return entry;
}

void tally_drop(struct tally *tally, struct tally_entry *entry)
{
    table_remove(&tally->table, &entry->node);
    list_remove(&entry->link);
    free(entry);
}

uint64_t tally_count(const struct tally *tally, const void *key, size_t size)
{
    const struct tally_entry *entry = tally_find(tally, key, size);

    return entry ? entry->count : 0;
}

void tally_release(struct tally *tally, struct tally_entry *entry)
{
    if (--entry->count == 0)
        tally_drop(tally, entry);
}

void tally_clear(struct tally *tally)
{
    list_for_each_entry(struct tally_entry, entry, &tally->entries, link)
        free(entry);
    tally->entries = (struct list){0};
    table_free(&tally->table);
}
