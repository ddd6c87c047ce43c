/* The tables behind flags, config keys, defaults, help and reloads, and the values they take. */
#ifndef ISOKEX_CONFIG_SETTINGS_H
#define ISOKEX_CONFIG_SETTINGS_H

#include "daemon/config/config.h"

enum setting_kind {
    SETTING_SWITCH, /* bool */
    SETTING_NUMBER, /* uint32_t */
    SETTING_TIME,   /* uint64_t, in milliseconds */
    SETTING_LEVEL,  /* uint32_t, an enum log_level */
    SETTING_TEXT,   /* char *, owned */
    SETTING_PATH,   /* The same; in a file, relative to that file's folder. */
    SETTING_WORDS,  /* struct words; each mention adds to it. */
};

enum setting_scope {
    SETTING_FIXED, /* A change needs a restart. */
    SETTING_RELOADED,
    SETTING_FLAG_ONLY,
};

struct setting {
    const char *name; /* NULL ends a table. */
    enum setting_kind kind;
    size_t offset;
    enum setting_scope scope;
    const char *initial, *help;
    uint64_t least, most;
    bool any_case;                                        /* A text that is kept in lower case. */
    bool (*check)(const char *text, struct error *error); /* Of a text, or of each word. */
};

#define MAX_SETTINGS 48

extern const struct setting daemon_settings[];  /* Fields of struct config. */
extern const struct setting service_settings[]; /* Fields of struct service. */

/* Ignores case, and takes _ for -. NULL if there is none. */
const struct setting *setting_find(const struct setting *table, const char *name);

/* The setting that was most likely meant. */
const struct setting *setting_nearest(const struct setting *table, const char *name);

/* `file` is where the value was read, or NULL. The error names neither it nor the setting. */
bool setting_assign(void *target, const struct setting *setting, const char *value,
                    const char *file, struct error *error);

bool settings_assign_initial(void *target, const struct setting *table, struct error *error);
void settings_free(void *target, const struct setting *table);

/* Neither takes SETTING_WORDS. */
bool setting_equal(const void *a, const void *b, const struct setting *setting);
void setting_swap(void *a, void *b, const struct setting *setting);

#endif
