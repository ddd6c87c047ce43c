/* An intrusive hash table. Its hash is SipHash under a random key, so outsiders cannot choose
 * collisions. The caller compares keys, and several nodes may have the same one:
 *
 *     table_for_each_match(node, &table, table_hash(name, strlen(name)))
 *         if (strcmp(container_of(node, struct peer, by_name)->name, name) == 0) ...
 *
 * A zeroed table is empty. Nothing here can fail: a table that cannot grow has longer chains. To
 * visit every entry, keep them in a list as well. Needs sodium_init.
 */
#ifndef ISOKEX_UTIL_TABLE_H
#define ISOKEX_UTIL_TABLE_H

#include <stddef.h>
#include <stdint.h>

struct table_node {
    struct table_node *next;
    uint64_t hash;
};

struct table {
    struct table_node **buckets; /* NULL until the table grows. Until then it has only_bucket. */
    struct table_node *only_bucket;
    size_t mask, count;
};

/* Frees the buckets, not the nodes, and leaves the table empty. */
void table_free(struct table *table);

uint64_t table_hash(const void *key, size_t size);
void table_insert(struct table *table, struct table_node *node, uint64_t hash);

/* Needs the node to be in the table. */
void table_remove(struct table *table, struct table_node *node);

/* The nodes with this hash; NULL past the last. */
struct table_node *table_first(const struct table *table, uint64_t hash);
struct table_node *table_next(const struct table_node *node);

/* For a table whose keys are unique, and stand as bytes in a `field` of each entry: the entry with
 * this key, or NULL. `size` is at most the field's, and for a string includes its NUL. */
#define TABLE_FIND(table, type, member, field, key, size)                                          \
    ((type *)table_find(table, key, size, offsetof(type, member), offsetof(type, field)))
void *table_find(const struct table *table, const void *key, size_t size, size_t node_offset,
                 size_t key_offset);

/* Declares node. The body must leave the loop once it has changed the table. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a declarator. */
#define table_for_each_match(node, table, hash)                                                    \
    for (struct table_node *node = table_first(table, hash); node; node = table_next(node))
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
