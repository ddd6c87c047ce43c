#include "daemon/config/config.h"

#include "daemon/config/config_file.h"
#include "daemon/config/cpus.h"
#include "daemon/config/insecure.h"
#include "daemon/config/settings.h"
#include "daemon/util/log.h"

#include <errno.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    EXIT_REFUSED = 1,
    EXIT_USAGE = 2,
};

/* Consumes the flag at *index, and its value. */
static bool take_flag(struct config *config, int *index, struct error *error)
{
    const char *argument = config->argv[*index];
    char name[64];

    if (strcmp(argument, "-h") == 0)
        argument = "--help";
    if (argument[0] != '-')
        return FAIL(error, 0, "unexpected argument %s; isokexd takes only flags, see --help",
                    QUOTE(argument));
    const char *start = argument + (argument[1] == '-' ? 2 : 1), *value = strchr(start, '=');
    snprintf(name, sizeof name, "%.*s", (int)strcspn(start, "="), start);

    const struct setting *setting = setting_find(daemon_settings, name);
    if (!setting || argument[1] != '-')
        return FAIL(error, 0, "unknown flag %s; did you mean --%s?", QUOTE(argument),
                    setting_nearest(daemon_settings, name)->name);
    if (value)
        value++;
    else if (setting->kind == SETTING_SWITCH)
        value = "yes";
    else if (*index + 1 < config->argc && strncmp(config->argv[*index + 1], "--", 2) != 0)
        value = config->argv[++*index];
    else
        return FAIL(error, 0, "--%s needs a value: %s", setting->name, setting->help);

    if (setting_assign(config, setting, value, NULL, error))
        return true;
    error_prefix(error, "--%s: ", setting->name);
    return false;
}

static bool take_flags(struct config *config, struct error *error)
{
    for (int i = 1; i < config->argc; i++)
        if (!take_flag(config, &i, error))
            return false;
    return true;
}

/* path = folder + middle + "/isokex" + name. */
static bool join(char **path, const char *folder, const char *middle, const char *name,
                 struct error *error)
{
    if (asprintf(path, "%s%s/isokex%s", folder, middle, name) >= 0)
        return true;
    *path = NULL;
    return FAIL(error, 0, "out of memory");
}

/* The folder in an environment variable, or NULL. The XDG specification says to ignore a relative
 * path. */
static const char *folder_from(const char *variable)
{
    const char *folder = getenv(variable);

    return folder && *folder == '/' ? folder : NULL;
}

/* The path lies below `for_root` for root. For another user it lies below the folder in `variable`,
 * or else in their home. It stays NULL for a user without a home. */
static bool default_path(char **path, const char *for_root, const char *variable,
                         const char *below_home, const char *name, struct error *error)
{
    const char *folder = geteuid() == 0 ? for_root : folder_from(variable);

    if (folder)
        return join(path, folder, "", name, error);
    const char *home = folder_from("HOME");
    const struct passwd *user = home ? NULL : getpwuid(geteuid());
    if (user)
        home = user->pw_dir;
    return !home || join(path, home, below_home, name, error);
}

static bool read_file(struct config *config, struct error *error)
{
    struct text text;

    if (!config->path) {
        if (!default_path(&config->path, "/etc", "XDG_CONFIG_HOME", "/.config", "/isokex.conf",
                          error))
            return false;
        /* The default file is optional. EACCES here means that a folder on its path is closed to
         * us, as when sudo or setpriv leaves another user's HOME. A file that exists but cannot be
         * read passes this test, and gets its error below. */
        if (!config->path || (access(config->path, F_OK) != 0 &&
                              (errno == ENOENT || errno == ENOTDIR || errno == EACCES))) {
            free(config->path);
            config->path = NULL;
            return true;
        }
    }
    if (!text_open(&text, config->path, CONFIG_MAX_BYTES, error))
        return false;
    bool ok = config_file_parse(config, &text, error);
    text_close(&text);
    return ok;
}

/* Counted only once. Otherwise a reload would mistake a new CPU quota for a change to `workers`. */
static uint32_t default_workers(void)
{
    static uint32_t cpus;

    if (!cpus)
        cpus = cpus_usable();
    return cpus < MAX_WORKERS ? cpus : MAX_WORKERS;
}

static bool fill_in_defaults(struct config *config, struct error *error)
{
    const char *socket_home = folder_from("XDG_RUNTIME_DIR") ? "XDG_RUNTIME_DIR" : "XDG_STATE_HOME";

    if (!config->workers)
        config->workers = default_workers();
    if (!config->state &&
        !default_path(&config->state, "/var/lib", "XDG_STATE_HOME", "/.local/state", "", error))
        return false;
    if (!config->socket &&
        !default_path(&config->socket, "/run", socket_home, "/.local/state", "/isokex.sock", error))
        return false;
    return (config->state && config->socket) ||
           FAIL(error, 0, "this user has no home folder; give --state and --socket");
}

static bool check_suite(const struct config *config, struct error *error)
{
    const struct csidh_space *space;
    struct suite suite;
    struct fault fault;

    if (!config->suite)
        return true;
    if (!suite_parse(&suite, config->suite, strlen(config->suite), &fault) ||
        !suite_key_space(&space, suite, config->key_space, &fault) ||
        !suite_key_space(&space, suite, config->one_time_key_space, &fault))
        return error_from_fault(error, &fault);
    return suite_admit(suite, config->allow_insecure, "add --allow-insecure", error);
}

static bool check_together(const struct config *config, struct error *error)
{
    size_t room = sizeof((struct sockaddr_un){0}).sun_path - 1;

    if (strlen(config->socket) > room)
        return FAIL(error, 0,
                    "the socket's path %s is too long (%zu bytes, and at most %zu fit); "
                    "give a shorter --socket",
                    config->socket, strlen(config->socket), room);
    if (config->key_ttl_ms > config->max_key_ttl_ms)
        return FAIL(error, 0, "key-ttl is longer than max-key-ttl; change one of the two");
    return check_suite(config, error);
}

/* The flags were read once to find the file. They are read again after it, so that they win. */
static bool complete(struct config *config, struct error *error)
{
    return read_file(config, error) && take_flags(config, error) &&
           fill_in_defaults(config, error) && check_together(config, error);
}

static bool load(struct config *config, struct error *error)
{
    bool flags_ok =
        settings_assign_initial(config, daemon_settings, error) && take_flags(config, error);

    if (flags_ok && (config->help || config->version || complete(config, error)))
        return true;
    error->code = flags_ok ? EXIT_REFUSED : EXIT_USAGE;
    config_free(config);
    return false;
}

bool config_load(struct config *config, int argc, char **argv, struct error *error)
{
    *config = (struct config){.argc = argc, .argv = argv};
    return load(config, error);
}

bool config_load_again(struct config *config, const struct config *older,
                       const atomic_bool *cancelled, struct error *error)
{
    *config = (struct config){.argc = older->argc, .argv = older->argv, .cancelled = cancelled};
    if (!load(config, error))
        return false;
    /* The default file is optional at the start. But if it was there and has vanished, the reload
     * fails, or every grant in it would be revoked. */
    if (config->path || !older->path)
        return true;
    config_free(config);
    return FAIL(error, 0, "%s is gone or unreadable; restore it, or leave it empty", older->path);
}

void config_free(struct config *config)
{
    for (size_t i = 0; i < config->service_count; i++) {
        struct service *service = &config->services[i];

        settings_free(service, service_settings);
        free(service->name);
        free(service->uids.items);
        free(service->gids.items);
    }
    free(config->services);
    for (size_t i = 0; i < config->authority_count; i++) {
        settings_free(&config->authorities[i], authority_settings);
        free(config->authorities[i].name);
    }
    free(config->authorities);
    settings_free(config, daemon_settings);
    *config = (struct config){0};
}

void config_update(struct config *config, struct config *newer)
{
    const struct config older = *config;

    for (const struct setting *setting = daemon_settings; setting->name; setting++) {
        if (setting->scope != SETTING_FIXED)
            setting_swap(config, newer, setting);
        else if (!setting_equal(config, newer, setting))
            log_warning("%s has changed, but keeps its old value until a restart", setting->name);
    }
    config->services = newer->services;
    config->service_count = newer->service_count;
    config->authorities = newer->authorities;
    config->authority_count = newer->authority_count;
    newer->services = older.services;
    newer->service_count = older.service_count;
    newer->authorities = older.authorities;
    newer->authority_count = older.authority_count;
}

static int compare_name(const void *name, const void *service)
{
    return strcmp(name, ((const struct service *)service)->name);
}

const struct service *config_service(const struct config *config, const char *name)
{
    if (!config->service_count)
        return NULL;
    return bsearch(name, config->services, config->service_count, sizeof *config->services,
                   compare_name);
}

void config_write_help(FILE *out)
{
    static const char *const values[] = {
        [SETTING_SWITCH] = "",      [SETTING_NUMBER] = " N",  [SETTING_TIME] = " TIME",
        [SETTING_LEVEL] = " LEVEL", [SETTING_TEXT] = " TEXT", [SETTING_PATH] = " PATH",
    };

    fputs("Usage: isokexd [FLAG...]\n\n"
          "Holds this host's identity, and gives its services shared secrets.\n"
          "After the first four, every flag is also a key of the config file's [daemon] section.\n"
          "Defaults are in parentheses. Turn a switch off as in --seccomp=no.\n\n",
          out);
    for (const struct setting *setting = daemon_settings; setting->name; setting++) {
        fprintf(out, "  --%s%-*s %s", setting->name, 27 - (int)strlen(setting->name),
                values[setting->kind], setting->help);
        if (setting->initial)
            fprintf(out, " (%s)", setting->initial);
        fputc('\n', out);
    }
}
