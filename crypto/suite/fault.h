/* Why a call in crypto/suite or crypto/ake failed. Such a call returns false or NULL and fills in a
 * fault. Its text never holds a secret, and quotes outside input as printable ASCII only. */
#ifndef ISOKEX_SUITE_FAULT_H
#define ISOKEX_SUITE_FAULT_H

#include <stdbool.h>
#include <stddef.h>

enum fault_code {
    FAULT_NONE = 0,
    FAULT_NO_MEMORY,
    FAULT_INVALID,         /* A bad name, card, key, ciphertext or argument from the caller. */
    FAULT_UNSUPPORTED,     /* Needs ML-DSA in a build without it, or a newer format. */
    FAULT_BAD_MESSAGE,     /* A handshake message is malformed, or holds an invalid key. */
    FAULT_WRONG_SUITE,     /* The two ends are in different suites. */
    FAULT_WRONG_FLOW,      /* The two ends run different flows. */
    FAULT_GATE,            /* A wrong MAC: another peer, service or context, or an alteration. */
    FAULT_REPLAY,          /* This first message was seen before. */
    FAULT_AUTHENTICATION,  /* The peer failed to prove who it is. */
    FAULT_UNKNOWN_PEER,    /* sigma-i proved a key that is not known, or not the one asked for. */
    FAULT_REVOKED,         /* The peer or our identity went away during the handshake. */
    FAULT_OUT_OF_SEQUENCE, /* The handshake was not waiting for this call. */
};

struct fault {
    enum fault_code code;
    char text[256]; /* A lower-case clause without a final stop. */
};

/* Both return false, so that `return fault_set(...)` ends a function that fails. */
bool fault_set(struct fault *fault, enum fault_code code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
bool fault_no_memory(struct fault *fault);

/* Adds a blank and the word to the text, for a list of choices. */
void fault_add_word(struct fault *fault, const char *word);

/* True if the sizes are equal. Otherwise says that the `noun` is not one of that suite or set. */
bool fault_unless_size(struct fault *fault, size_t size, size_t wanted, const char *noun,
                       const char *scheme);

struct quoted {
    char text[72];
};

/* Outside text made fit for a message: cut short, with '?' for what is not printable. */
struct quoted fault_quote(const char *text, size_t size);

#endif
