/* A setting is a flag and a config key. One row of a table gives its default, its help, how its
 * value is parsed, and whether a reload may change it. */
#ifndef ISOKEX_CONFIG_SETTINGS_H
#define ISOKEX_CONFIG_SETTINGS_H

#include "daemon/config/config.h"

/* The type of the field. */
enum setting_kind {
    SETTING_SWITCH, /* bool */
    SETTING_NUMBER, /* uint32_t */
    SETTING_TIME,   /* uint64_t, in milliseconds */
    SETTING_LEVEL,  /* uint32_t, an enum log_level */
    SETTING_TEXT,   /* char *, owned */
    SETTING_PATH,   /* char *, owned. In a config file it is relative to that file's folder. */
    SETTING_WORDS,  /* struct words. Repeating the key adds to the list. */
};

enum setting_scope {
    SETTING_FIXED, /* A change needs a restart. */
    SETTING_RELOADED,
    SETTING_FLAG_ONLY,
};

struct setting {
    const char *name; /* NULL ends a table. */
    enum setting_kind kind;
    size_t offset, size; /* Of the field. */
    enum setting_scope scope;
    const char *initial, *help;
    uint64_t least, most;
    bool any_case;                                        /* The text is stored in lower case. */
    bool (*check)(const char *text, struct error *error); /* Gets a text, or each word. */
};

#define MAX_SETTINGS 48

extern const struct setting daemon_settings[];    /* Fields of struct config. */
extern const struct setting service_settings[];   /* Fields of struct service. */
extern const struct setting authority_settings[]; /* Fields of struct authority_section. */

/* Ignores case, and treats '_' as '-'. NULL if there is no such setting. */
const struct setting *setting_find(const struct setting *table, const char *name);

/* The setting that a mistyped name most likely means. */
const struct setting *setting_nearest(const struct setting *table, const char *name);

/* Parses the value into its field of `target`. `file` is the config file, or NULL for a flag. The
 * caller adds the file and the name of the setting to an error. */
bool setting_assign(void *target, const struct setting *setting, const char *value,
                    const char *file, struct error *error);

bool settings_assign_initial(void *target, const struct setting *table, struct error *error);
void settings_free(void *target, const struct setting *table);

/* These two work on one field of two structs. It must not be of the kind SETTING_WORDS. */
bool setting_equal(const void *a, const void *b, const struct setting *setting);
void setting_swap(void *a, void *b, const struct setting *setting);

#endif
