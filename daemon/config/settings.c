#include "daemon/config/settings.h"

#include "common/list.h"
#include "common/number.h"
#include "daemon/util/log.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define SEPARATORS " \t,"
#define LONGEST_NAME 40

static int fold(char letter)
{
    return letter == '_' ? '-' : tolower((unsigned char)letter);
}

const struct setting *setting_find(const struct setting *table, const char *name)
{
    for (; table->name; table++) {
        size_t i = 0;

        while (name[i] && fold(name[i]) == table->name[i])
            i++;
        if (!name[i] && !table->name[i])
            return table;
    }
    return NULL;
}

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* Levenshtein's distance. */
static size_t distance(const char *typed, const char *known)
{
    size_t length = strnlen(typed, LONGEST_NAME), row[LONGEST_NAME + 1];

    for (size_t i = 0; i <= length; i++)
        row[i] = i;
    for (; *known; known++) {
        size_t diagonal = row[0]++;

        for (size_t i = 1; i <= length; i++) {
            size_t replaced = diagonal + (fold(typed[i - 1]) != *known);

            diagonal = row[i];
            row[i] = smaller(replaced, 1 + smaller(row[i], row[i - 1]));
        }
    }
    return row[length];
}

const struct setting *setting_nearest(const struct setting *table, const char *name)
{
    const struct setting *best = table;
    size_t best_score = SIZE_MAX;

    for (; table->name; table++) {
        /* Each wrong letter costs 2. A part of a name, such as "insecure", costs 3. */
        bool is_part = strcasestr(table->name, name) || strcasestr(name, table->name);
        size_t score = smaller(2 * distance(name, table->name), is_part ? 3 : SIZE_MAX);

        if (score < best_score) {
            best = table;
            best_score = score;
        }
    }
    return best;
}

/* The index of the text among the words, or `count` if it is none of them. */
static size_t choose(const char *text, const char *const *words, size_t count)
{
    size_t i = 0;

    while (i < count && strcasecmp(text, words[i]) != 0)
        i++;
    return i;
}

static bool parse_switch(bool *value, const char *text, struct error *error)
{
    static const char *const words[] = {"no", "yes", "false", "true", "off", "on", "0", "1"};
    size_t index = choose(text, words, COUNT_OF(words));

    *value = index % 2;
    return index < COUNT_OF(words) || FAIL(error, 0, "%s is neither yes nor no", QUOTE(text));
}

static bool parse_level(uint32_t *value, const char *text, struct error *error)
{
    static const char *const words[] = {"error", "warning", "info", "debug"};
    size_t index = choose(strcasecmp(text, "warn") ? text : "warning", words, COUNT_OF(words));

    *value = LOG_LEVEL_ERROR + (uint32_t)index;
    return index < COUNT_OF(words) ||
           FAIL(error, 0, "%s is not one of error, warning, info and debug", QUOTE(text));
}

static bool parse_number(uint32_t *value, const struct setting *setting, const char *text,
                         struct error *error)
{
    uint64_t number;

    if (!number_parse(&number, text) || number < setting->least || number > setting->most)
        return FAIL(error, 0, "%s is not a number from %" PRIu64 " to %" PRIu64 " in plain digits",
                    QUOTE(text), setting->least, setting->most);
    *value = (uint32_t)number;
    return true;
}

static bool parse_time(uint64_t *value, const struct setting *setting, const char *text,
                       struct error *error)
{
    if (!duration_parse(value, text))
        return FAIL(error, 0, "%s is not a time; write it as 90, 90s, 250ms, 2m or 1h",
                    QUOTE(text));
    if (*value < setting->least || *value > setting->most)
        return FAIL(error, 0, "%s is not a time from %" PRIu64 "ms to %" PRIu64 "d", QUOTE(text),
                    setting->least, setting->most / 86400000);
    return true;
}

static bool assign_text(char **value, const struct setting *setting, const char *text,
                        const char *file, struct error *error)
{
    bool is_path = setting->kind == SETTING_PATH;
    const char *slash = file && is_path && *text != '/' ? strrchr(file, '/') : NULL;
    char *copy;

    if (is_path && *text == '~')
        return FAIL(error, 0, "~ is not expanded in %s; write the whole path", QUOTE(text));
    if (asprintf(&copy, "%.*s%s", slash ? (int)(slash + 1 - file) : 0, slash ? file : "", text) < 0)
        return FAIL(error, 0, "out of memory");
    for (char *at = copy; *at && setting->any_case; at++)
        *at = (char)tolower((unsigned char)*at);
    free(*value);
    *value = copy;
    return !setting->check || setting->check(copy, error);
}

static bool add_words(struct words *words, const struct setting *setting, const char *text,
                      struct error *error)
{
    while (*(text += strspn(text, SEPARATORS))) {
        size_t length = strcspn(text, SEPARATORS);
        char **items = reallocarray(words->items, words->count + 1, sizeof *items);

        if (items)
            words->items = items;
        if (!items || !(items[words->count] = strndup(text, length)))
            return FAIL(error, 0, "out of memory");
        words->count++;
        if (setting->check && !setting->check(items[words->count - 1], error))
            return false;
        text += length;
    }
    return true;
}

bool setting_assign(void *target, const struct setting *setting, const char *value,
                    const char *file, struct error *error)
{
    void *field = (char *)target + setting->offset;

    if (!*value && setting->kind != SETTING_WORDS)
        return FAIL(error, 0, "the value is empty; give one, or leave it out for the default");
    switch (setting->kind) {
    case SETTING_SWITCH:
        return parse_switch(field, value, error);
    case SETTING_NUMBER:
        return parse_number(field, setting, value, error);
    case SETTING_TIME:
        return parse_time(field, setting, value, error);
    case SETTING_LEVEL:
        return parse_level(field, value, error);
    case SETTING_WORDS:
        return add_words(field, setting, value, error);
    default:
        return assign_text(field, setting, value, file, error);
    }
}

bool settings_assign_initial(void *target, const struct setting *table, struct error *error)
{
    for (; table->name; table++)
        if (table->initial && !setting_assign(target, table, table->initial, NULL, error))
            return false;
    return true;
}

static bool is_string(const struct setting *setting)
{
    return setting->kind == SETTING_TEXT || setting->kind == SETTING_PATH;
}

void settings_free(void *target, const struct setting *table)
{
    for (; table->name; table++) {
        void *field = (char *)target + table->offset;

        if (is_string(table)) {
            free(*(char **)field);
        } else if (table->kind == SETTING_WORDS) {
            struct words *words = field;

            for (size_t i = 0; i < words->count; i++)
                free(words->items[i]);
            free(words->items);
        }
    }
}

bool setting_equal(const void *a, const void *b, const struct setting *setting)
{
    const void *left = (const char *)a + setting->offset;
    const void *right = (const char *)b + setting->offset;

    if (is_string(setting) && *(char *const *)left && *(char *const *)right)
        return strcmp(*(char *const *)left, *(char *const *)right) == 0;
    return memcmp(left, right, setting->size) == 0;
}

void setting_swap(void *a, void *b, const struct setting *setting)
{
    char *left = (char *)a + setting->offset, *right = (char *)b + setting->offset;
    uint64_t held;

    memcpy(&held, left, setting->size);
    memcpy(left, right, setting->size);
    memcpy(right, &held, setting->size);
}
