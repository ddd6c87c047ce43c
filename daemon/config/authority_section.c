#include "daemon/config/authority_section.h"

#include "common/address.h"
#include "common/escape.h"
#include "crypto/ake/card.h"

#include <fnmatch.h>
#include <string.h>

#define LABEL_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789_-"

/* Returns the end of the "[a-z]" or "[!0-9]" that starts here, or NULL if it is not of that form.
 */
static const char *skip_bracket(const char *at)
{
    at += at[1] == '!' ? 2 : 1;
    size_t length = strspn(at, LABEL_CHARACTERS);

    return length && at[length] == ']' ? at + length + 1 : NULL;
}

bool authority_check_pattern(const char *text, struct error *error)
{
    const char *at = text;

    if (strlen(text) > NAME_PATTERN_MAX_LENGTH)
        return FAIL(error, 0, "%s is longer than %d characters", QUOTE(text),
                    NAME_PATTERN_MAX_LENGTH);
    while (at && *(at += strspn(at, LABEL_CHARACTERS ".*?")) == '[')
        at = skip_bracket(at);
    return (at && !*at) ||
           FAIL(error, 0,
                "%s is not a pattern of endorsed names, which are in lower case: use a-z 0-9 . _ - "
                "and the wildcards *, ? and [0-9], with blanks between names",
                QUOTE(text));
}

static void dots_to_slashes(char path[NAME_PATTERN_MAX_LENGTH + 1], const char *name)
{
    snprintf(path, NAME_PATTERN_MAX_LENGTH + 1, "%s", name);
    for (char *dot = path; (dot = strchr(dot, '.'));)
        *dot = '/';
}

/* With FNM_PATHNAME, no wildcard or bracket matches a slash. */
bool authority_pattern_matches(const char *pattern, const char *name)
{
    char pattern_path[NAME_PATTERN_MAX_LENGTH + 1], name_path[NAME_PATTERN_MAX_LENGTH + 1];

    dots_to_slashes(pattern_path, pattern);
    dots_to_slashes(name_path, name);
    return fnmatch(pattern_path, name_path, FNM_PATHNAME) == 0;
}

bool authority_fill_in(char *text, size_t size, const char *template, const char *name)
{
    size_t used = 0;

    while (*template) {
        bool is_mark = strncmp(template, "%s", 2) == 0;
        size_t length = is_mark ? strlen(name) : 1;

        if (length >= size - used)
            return false;
        memcpy(text + used, is_mark ? name : template, length);
        used += length;
        template += is_mark ? 2 : 1;
    }
    text[used] = '\0';
    return true;
}

bool authority_subject_is_uri(const char *subject)
{
    return strchr(subject, ':') != NULL;
}

bool authority_check_subject(const char *text, struct error *error)
{
    char longest_name[NAME_MAX_LENGTH + 1] = "", subject[SUBJECT_MAX_LENGTH + 1];

    memset(longest_name, 'a', NAME_MAX_LENGTH);
    if (!authority_fill_in(subject, sizeof subject, text, longest_name))
        return FAIL(error, 0, "with a long name in it, this has more than %d characters",
                    SUBJECT_MAX_LENGTH);
    if (strncmp(text, "DNS:", 4) == 0 || strncmp(text, "URI:", 4) == 0)
        return FAIL(error, 0, "write %s without its %.4s", QUOTE(text), text);
    for (const char *at = subject; *at; at++)
        if (authority_subject_is_uri(text) ? *at <= ' ' || *at > '~' || *at == '*'
                                           : !name_is_valid(at, 1))
            return FAIL(error, 0,
                        "%s is not one DNS name or URI without a wildcard; write it as "
                        "%%s.corp.example or spiffe://corp.example/%%s",
                        QUOTE(text));
    return true;
}

bool authority_check_address(const char *text, struct error *error)
{
    char filled[CARD_MAX_ADDRESS_LENGTH + 1];
    struct address address;
    const char *flaw = authority_fill_in(filled, sizeof filled, text, "a")
                           ? address_parse(&address, filled)
                           : "it is too long";

    if (!flaw && !address_fits_card(filled))
        flaw = "it cannot be dialled";
    return !flaw || FAIL(error, 0, "%s is not an address such as %%s.corp.example:7440: %s",
                         QUOTE(text), flaw);
}

bool authority_check_section(const struct authority_section *section, struct error *error)
{
    const struct words *names = &section->names;

    if (!section->ca)
        return FAIL(error, 0, "[authority %s] has no roots; add \"ca = FILE\"", section->name);
    if (!names->count)
        return FAIL(error, 0, "[authority %s] may vouch for no one; add \"names = PATTERN ...\"",
                    section->name);
    if (!strstr(section->subject, "%s") && (names->count > 1 || strpbrk(names->items[0], "*?[")))
        return FAIL(error, 0,
                    "[authority %s] would let one certificate take any of its names; put %%s into "
                    "its subject, or list a single name",
                    section->name);
    return true;
}
