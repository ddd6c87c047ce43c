#include "cli/io/card_list.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "common/text.h"

#define SPACES " \t\r\n"
#define QUOTES "\"'`"
#define MAGIC "isokex"

bool starts_card(const char *text)
{
    text += strspn(text, " \t" QUOTES);
    if (strncasecmp(text, MAGIC, strlen(MAGIC)) != 0)
        return false;
    text += strlen(MAGIC);
    size_t digits = strspn(text, "0123456789");
    return digits > 0 && (!text[digits] || isspace((unsigned char)text[digits]));
}

bool looks_like_card(const char *operand)
{
    bool long_words = strlen(operand) > 64 && strpbrk(operand, SPACES);
    /* An operand that is too long to be a likely path counts as a card too, so that the daemon can
     * say what is wrong with it. */
    return starts_card(operand) || strlen(operand) > 1024 ||
           (long_words && strcasestr(operand, MAGIC));
}

/* Leaves only the value of "card". It needs no unescaping: no card has a character that JSON
 * escapes. */
static void blank_json(char *text)
{
    static const char opening[] = "{\"card\": \"";
    for (char *object = text; (object = strstr(object, opening));) {
        memset(object, ' ', strlen(opening));
        object += strcspn(object, "\"\n");
        memset(object, ' ', strcspn(object, "\n"));
    }
}

/* The start of the first later line that starts a card, or the text's end. */
static char *end_of_card(char *text)
{
    do {
        text += strcspn(text, "\n");
        text += *text == '\n';
    } while (*text && !starts_card(text));
    return text;
}

size_t cards_tidy(char *text)
{
    text_tidy(text, INVISIBLE_AS_SPACE);
    blank_json(text);
    for (char *c = text; *(c += strcspn(c, "#;"));)
        memset(c, ' ', strcspn(c, "\n"));
    size_t count = 0;
    while (*(text += strspn(text, SPACES))) {
        char *end = end_of_card(text), *last = end - 1;
        while (isspace((unsigned char)*last))
            last--;
        if (last > text && *last == *text && strchr(QUOTES, *text))
            *last = *text = ' ';
        count++;
        text = end;
    }
    return count;
}

static void advance(struct card_reader *reader, const char *to)
{
    for (; reader->rest < to; reader->rest++)
        reader->next_line += *reader->rest == '\n';
}

const char *cards_next(struct card_reader *reader)
{
    advance(reader, reader->rest + strspn(reader->rest, SPACES));
    char *card = reader->rest;
    if (!*card)
        return NULL;
    reader->first_line = reader->last_line = reader->next_line;
    char *end = end_of_card(card);
    advance(reader, end);
    while (isspace((unsigned char)end[-1]))
        *--end = '\0';
    for (const char *c = card; c < end; c++)
        reader->last_line += *c == '\n';
    return card;
}

bool card_is_named(const char *card, const char *name)
{
    card += strcspn(card, SPACES);
    card += strspn(card, SPACES);
    size_t length = strlen(name);
    return length > 0 && strcspn(card, SPACES) == length && strncmp(card, name, length) == 0;
}
