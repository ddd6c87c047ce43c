/* Where jobs and handshakes, which hold secrets, get their memory. */
#ifndef ISOKEX_SUITE_SECRET_HEAP_H
#define ISOKEX_SUITE_SECRET_HEAP_H

#include <stddef.h>

struct secret_heap {
    void *(*allocate)(size_t size);            /* Zeroed and aligned as calloc's, or NULL. */
    void (*release)(void *bytes, size_t size); /* Wipes, and takes NULL. */
};

/* The C heap, unless a program puts locked memory here before it makes any job or handshake. */
extern struct secret_heap secret_heap;

#endif
