#include "daemon/util/table.h"

#include <pthread.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#define MIN_BUCKETS 16

void table_free(struct table *table)
{
    free(table->buckets);
    *table = (struct table){0};
}

static uint8_t hash_key[crypto_shorthash_KEYBYTES];

static void choose_hash_key(void)
{
    crypto_shorthash_keygen(hash_key);
}

uint64_t table_hash(const void *key, size_t size)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    uint64_t hash;

    pthread_once(&once, choose_hash_key);
    crypto_shorthash((uint8_t *)&hash, key, size, hash_key);
    return hash;
}

static struct table_node **bucket(struct table *table, uint64_t hash)
{
    return table->buckets ? &table->buckets[hash & table->mask] : &table->only_bucket;
}

static void push(struct table_node **chain, struct table_node *node)
{
    node->next = *chain;
    *chain = node;
}

static void resize(struct table *table, size_t size)
{
    struct table_node **buckets = calloc(size, sizeof(struct table_node *));

    if (!buckets)
        return;
    for (size_t i = 0; i <= table->mask; i++) {
        struct table_node **chain = bucket(table, i);

        while (*chain) {
            struct table_node *node = *chain;

            *chain = node->next;
            push(&buckets[node->hash & (size - 1)], node);
        }
    }
    free(table->buckets);
    table->buckets = buckets;
    table->mask = size - 1;
}

void table_insert(struct table *table, struct table_node *node, uint64_t hash)
{
    if (table->count > table->mask)
        resize(table, table->buckets ? 2 * (table->mask + 1) : MIN_BUCKETS);
    node->hash = hash;
    push(bucket(table, hash), node);
    table->count++;
}

void table_remove(struct table *table, struct table_node *node)
{
    struct table_node **link = bucket(table, node->hash);

    while (*link != node)
        link = &(*link)->next;
    *link = node->next;
    table->count--;
    if (table->mask >= MIN_BUCKETS && table->count < table->mask / 8)
        resize(table, (table->mask + 1) / 2);
}

static struct table_node *match(struct table_node *node, uint64_t hash)
{
    while (node && node->hash != hash)
        node = node->next;
    return node;
}

struct table_node *table_first(const struct table *table, uint64_t hash)
{
    return match(table->buckets ? table->buckets[hash & table->mask] : table->only_bucket, hash);
}

struct table_node *table_next(const struct table_node *node)
{
    return match(node->next, node->hash);
}

void *table_find(const struct table *table, const void *key, size_t size, size_t node_offset,
                 size_t key_offset)
{
    table_for_each_match(node, table, table_hash(key, size))
        if (memcmp((char *)node - node_offset + key_offset, key, size) == 0)
            return (char *)node - node_offset;
    return NULL;
}
