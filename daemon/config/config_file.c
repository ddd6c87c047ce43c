#include "daemon/config/config_file.h"

#include "common/escape.h"
#include "common/list.h"
#include "crypto/ake/card.h"
#include "daemon/config/authority_section.h"
#include "daemon/config/settings.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define LONGEST_LINE 16384

struct parser {
    struct config *config;
    struct text *text;
    struct error *error;
    const struct setting *table;    /* The keys of the current section; NULL before the first. */
    void *target;                   /* The struct that they fill. */
    const struct setting *previous; /* The last key in this section. */
    unsigned daemon_lines[MAX_SETTINGS], section_lines[MAX_SETTINGS]; /* Where each key was set. */
};

/* Finds the id of a user or group. As in chown, "1000" is a number only if no account has that
 * name. */
static bool look_up(uint32_t *id, const char *name, bool is_group, struct error *error)
{
    errno = 0;
    const struct group *group = is_group ? getgrnam(name) : NULL;
    const struct passwd *user = is_group ? NULL : getpwnam(name);
    int cause = errno == ENOENT || errno == ESRCH ? 0 : errno;
    bool is_number = !name[strspn(name, "0123456789")] && strtoull(name, NULL, 10) < UINT32_MAX;

    if (group || user || is_number) {
        *id = group ? group->gr_gid : user ? user->pw_uid : (uint32_t)strtoul(name, NULL, 10);
        return true;
    }
    if (cause)
        return FAIL(error, 0, "cannot look up %s: %s", QUOTE(name), strerror(cause));
    return FAIL(error, 0, "this host has no %s named %s; create it, or give its number",
                is_group ? "group" : "user", QUOTE(name));
}

/* Looks up the names that have no id yet. Lookups may be slow, so it can stop between two. */
static bool resolve(const struct parser *parser, struct ids *ids, const struct words *names,
                    bool is_group)
{
    const atomic_bool *cancelled = parser->config->cancelled;
    struct error *error = parser->error;

    if (ids->count == names->count)
        return true;
    uint32_t *items = reallocarray(ids->items, names->count, sizeof *items);
    if (!items)
        return FAIL(error, 0, "out of memory");
    for (ids->items = items; ids->count < names->count; ids->count++) {
        if (cancelled && *cancelled)
            return FAIL(error, 0, "the daemon is stopping");
        if (!look_up(&items[ids->count], names->items[ids->count], is_group, error))
            return false;
    }
    return true;
}

/* Drops one pair of quotes around the whole text. NULL if an opening quote does not close at the
 * end. */
static char *unquote(char *text)
{
    size_t length = strlen(text);

    if (*text != '"' && *text != '\'')
        return text;
    if (length < 2 || strchr(text + 1, *text) != text + length - 1)
        return NULL;
    text[length - 1] = '\0';
    return text + 1;
}

static bool assign(struct parser *parser, const struct setting *setting, char *value)
{
    struct error *error = parser->error;
    struct service *service = parser->table == service_settings ? parser->target : NULL;
    const char *bare = unquote(value);
    bool ok = bare ? setting_assign(parser->target, setting, bare, parser->text->path, error)
                   : FAIL(error, 0, "quotes must enclose the whole value");

    if (ok && service)
        ok = resolve(parser, &service->uids, &service->users, false) &&
             resolve(parser, &service->gids, &service->groups, true);
    if (!ok)
        error_prefix(error, "%s: ", setting->name);
    parser->previous = setting;
    return ok;
}

static bool refuse_key(const struct parser *parser, const char *key)
{
    static const struct {
        const struct setting *table;
        const char *title;
    } sections[] = {
        {daemon_settings, "a [daemon]"},
        {service_settings, "a [service NAME]"},
        {authority_settings, "an [authority NAME]"},
    };
    const struct setting *keys = parser->table;

    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        const struct setting *other = setting_find(sections[i].table, key);

        if (other && other->scope != SETTING_FLAG_ONLY)
            return FAIL(parser->error, 0, "%s belongs in %s section", other->name,
                        sections[i].title);
    }
    while (keys->scope == SETTING_FLAG_ONLY)
        keys++;
    return FAIL(parser->error, 0, "unknown key %s; did you mean \"%s\"?", QUOTE(key),
                setting_nearest(keys, key)->name);
}

static bool take_key(struct parser *parser, const char *key, char *value)
{
    if (!parser->table)
        return FAIL(parser->error, 0, "%s comes before any section; put [daemon] above it",
                    QUOTE(key));
    const struct setting *setting = setting_find(parser->table, key);
    if (!setting)
        return refuse_key(parser, key);
    if (setting->scope == SETTING_FLAG_ONLY)
        return FAIL(parser->error, 0,
                    "%s is a flag of the command line, and cannot be set in this file",
                    setting->name);

    unsigned *lines =
        parser->table == daemon_settings ? parser->daemon_lines : parser->section_lines;
    unsigned *line = &lines[setting - parser->table];
    if (*line && setting->kind != SETTING_WORDS)
        return FAIL(parser->error, 0, "%s was already set on line %u; keep one of the two",
                    setting->name, *line);
    *line = parser->text->line;
    return assign(parser, setting, value);
}

static bool check_section_name(const struct parser *parser, const char *kind, const char *name)
{
    return (name && name_is_valid(name, strlen(name))) ||
           FAIL(parser->error, 0, "write [%s NAME], where NAME is 1 to 63 of " NAME_CHARACTERS,
                kind);
}

static void enter_section(struct parser *parser, const struct setting *table, void *target)
{
    memset(parser->section_lines, 0, sizeof parser->section_lines);
    parser->table = table;
    parser->target = target;
}

static bool open_service(struct parser *parser, const char *name)
{
    struct config *config = parser->config;

    if (!check_section_name(parser, "service", name))
        return false;
    struct service *all = reallocarray(config->services, config->service_count + 1, sizeof *all);
    if (!all)
        return FAIL(parser->error, 0, "out of memory");
    config->services = all;

    struct service *service = &all[config->service_count++];
    *service = (struct service){.name = strdup(name), .line = parser->text->line};
    enter_section(parser, service_settings, service);
    return service->name || FAIL(parser->error, 0, "out of memory");
}

static bool open_authority(struct parser *parser, const char *name)
{
    struct config *config = parser->config;
    struct authority_section *all = config->authorities;
    size_t count = config->authority_count;

    if (!check_section_name(parser, "authority", name))
        return false;
    for (size_t i = 0; i < count; i++)
        if (strcmp(all[i].name, name) == 0)
            return FAIL(parser->error, 0,
                        "[authority %s] is already defined on line %u; rename one of the two", name,
                        all[i].line);
    if (count == MAX_AUTHORITIES)
        return FAIL(parser->error, 0, "there may be at most %d authorities", MAX_AUTHORITIES);
    if (!(all = reallocarray(all, count + 1, sizeof *all)))
        return FAIL(parser->error, 0, "out of memory");
    config->authorities = all;
    config->authority_count++;
    all[count] = (struct authority_section){.name = strdup(name), .line = parser->text->line};
    enter_section(parser, authority_settings, &all[count]);
    return (all[count].name || FAIL(parser->error, 0, "out of memory")) &&
           settings_assign_initial(&all[count], authority_settings, parser->error);
}

static bool open_section(struct parser *parser, char *line)
{
    char *close = strchr(line, ']');

    if (!close || (close[1] && !strchr("#;", close[1])))
        return FAIL(parser->error, 0,
                    "a section's header must end with ], and be alone on its line");
    *close = '\0';
    parser->previous = NULL;

    char *title = trim(line + 1);
    if (strcasecmp(title, "daemon") == 0) {
        parser->table = daemon_settings;
        parser->target = parser->config;
        return true;
    }
    if (strncasecmp(title, "service", 7) == 0 && strchr(" \t", title[7]))
        return open_service(parser, unquote(trim(title + 7)));
    if (strncasecmp(title, "authority", 9) == 0 && strchr(" \t", title[9]))
        return open_authority(parser, unquote(trim(title + 9)));
    const char *likely = strchr("aA", *title) ? "[authority NAME]" : "[daemon]";
    return FAIL(parser->error, 0, "unknown section %s; did you mean %s?", QUOTE(title),
                strchr("sS", *title) ? "[service NAME]" : likely);
}

static bool take_line(struct parser *parser, char *line)
{
    char *separator = strpbrk(line, "=:");
    bool after_list = parser->previous && parser->previous->kind == SETTING_WORDS;

    if (*line == '[')
        return open_section(parser, line);
    if (after_list && parser->text->indented && !separator)
        return assign(parser, parser->previous, line);
    if (strlen(line) > LONGEST_LINE)
        return FAIL(parser->error, 0,
                    "the line is longer than %d bytes; continue a long list on indented lines",
                    LONGEST_LINE);
    if (!separator)
        return FAIL(parser->error, 0, "expected KEY = VALUE, or a [section]");
    *separator = '\0';
    return take_key(parser, trim(line), trim(separator + 1));
}

static int compare_services(const void *a, const void *b)
{
    const struct service *left = a, *right = b;
    int order = strcmp(left->name, right->name);

    return order ? order : (left->line > right->line) - (left->line < right->line);
}

static bool check_services(struct config *config, const struct text *text, struct error *error)
{
    if (config->service_count)
        qsort(config->services, config->service_count, sizeof *config->services, compare_services);
    for (size_t i = 0; i < config->service_count; i++) {
        const struct service *service = &config->services[i];

        if (i && strcmp(service[-1].name, service->name) == 0)
            error_set(error, 0,
                      "[service %s] is already defined on line %u; merge the two sections",
                      service->name, service[-1].line);
        else if (!service->peers.count)
            error_set(error, 0,
                      "[service %s] names no peers; add \"peers = NAME ...\", or * for all",
                      service->name);
        else
            continue;
        return text_blame(text, service->line, error);
    }
    return true;
}

static bool check_authorities(const struct config *config, const struct text *text,
                              struct error *error)
{
    for (size_t i = 0; i < config->authority_count; i++)
        if (!authority_check_section(&config->authorities[i], error))
            return text_blame(text, config->authorities[i].line, error);
    return true;
}

bool config_file_parse(struct config *config, struct text *text, struct error *error)
{
    struct parser parser = {.config = config, .text = text, .error = error};

    for (char *line; (line = text_next_line(text));)
        if (!take_line(&parser, line))
            return text_blame(text, text->line, error);
    return text_check_end(text, error) && check_services(config, text, error) &&
           check_authorities(config, text, error);
}
