/* Prints a key, for the examples. A real program would use the key, and never print it. */
#ifndef EXAMPLE_H
#define EXAMPLE_H

#include <isokex.h>
#include <stdio.h>

static inline void print_key(const struct isokex_key *key)
{
    printf("%s ", key->peer);
    for (size_t i = 0; i < key->id.size; i++)
        printf("%02x", key->id.data[i]);
    putchar(' ');
    for (size_t i = 0; i < key->secret.size; i++)
        printf("%02x", key->secret.data[i]);
    putchar('\n');
    fflush(stdout);
}

#endif
