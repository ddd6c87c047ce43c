/* A config file. A refusal must name its line. */
#include <grp.h>
#include <pwd.h>

#include "daemon/config/config_file.h"
#include "tests/fuzz/text_file.h"

/* The machine's own directory is not asked about made-up names. */
WRAP(struct passwd *, getpwnam, const char *name)
{
    static struct passwd user = {.pw_uid = 7};

    return *name == 'u' ? &user : NULL;
}

WRAP(struct group *, getgrnam, const char *name)
{
    static struct group group = {.gr_gid = 7};

    return *name == 'g' ? &group : NULL;
}

void fuzz_prepare(void)
{
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct config config = {0};
    struct text text = {0};
    struct error error;

    if (text_adopt(&text, "etc/file", file_in_memory(SPAN(data, size)), size, &error) &&
        config_file_parse(&config, &text, &error)) {
        for (size_t i = 0; i < config.service_count; i++) {
            const struct service *service = &config.services[i];

            REQUIRE(config_service(&config, service->name) == service && service->peers.count);
            REQUIRE(service->uids.count == service->users.count);
        }
    } else {
        require_clean_text(error.text);
        REQUIRE(strncmp(error.text, "etc/file:", 9) == 0 && strtol(error.text + 9, NULL, 10) > 0);
    }
    text_close(&text);
    config_free(&config);
    return 0;
}
