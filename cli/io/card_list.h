/* Finds the cards in what a person pasted or saved. The daemon judges each one. */
#ifndef ISOKEX_CLI_IO_CARD_LIST_H
#define ISOKEX_CLI_IO_CARD_LIST_H

#include <stdbool.h>
#include <stddef.h>

struct card_reader {
    char *rest;
    size_t first_line, last_line; /* Of the latest card. */
    size_t next_line;             /* Of `rest`. */
};

/* Whether an operand is a card or its first word, rather than a file's name. */
bool looks_like_card(const char *operand);

/* Tidies the text, and blanks out comments, the quotes around a card, and the JSON around that of
 * `isokex id --json`. Returns the number of cards. */
size_t cards_tidy(char *text);

/* The next card of a tidied text, or NULL. It runs up to the next line that starts a card, since
 * mail and terminals wrap long lines. */
const char *cards_next(struct card_reader *reader);

bool card_is_named(const char *card, const char *name);

#endif
