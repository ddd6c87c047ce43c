/* Finds the cards in what a person pasted or saved. The daemon parses and checks each. */
#ifndef ISOKEX_CLI_IO_CARD_LIST_H
#define ISOKEX_CLI_IO_CARD_LIST_H

#include <stdbool.h>
#include <stddef.h>

struct card_reader {
    char *rest;
    size_t first_line, last_line; /* The lines of the card that was last returned. */
    size_t next_line;             /* The line that `rest` points into. */
};

/* A card starts with "isokex", a version and a blank. A later line of its base64 does not. */
bool starts_card(const char *text);

/* Whether an operand is a card or its first word, rather than a file's name. */
bool looks_like_card(const char *operand);

/* Applies text_tidy, and replaces with blanks: comments, quotes around a card, and the JSON that
 * `isokex id --json` prints around one. Returns the number of cards. */
size_t cards_tidy(char *text);

/* The next card of a tidied text, or NULL. It runs up to the next line that starts a card, since
 * mail and terminals wrap long lines. */
const char *cards_next(struct card_reader *reader);

bool card_is_named(const char *card, const char *name);

#endif
