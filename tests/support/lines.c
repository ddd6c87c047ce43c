#include "tests/support/lines.h"

#include <string.h>

#include "tests/support/need.h"

static char line[1 << 17];
static char *rest;

const char *line_word(void)
{
    char *word = strtok_r(NULL, " \n", &rest);

    need(word != NULL, "an argument is missing");
    return word;
}

static uint8_t nibble(char digit)
{
    static const char digits[] = "0123456789abcdef";
    const char *found = strchr(digits, digit);

    need(digit != '\0' && found != NULL, "an argument is not hex");
    return (uint8_t)(found - digits);
}

const char *line_next(void)
{
    if (rest != NULL) {
        putchar('\n');
        fflush(stdout);
    }
    return fgets(line, sizeof line, stdin) ? strtok_r(line, " \n", &rest) : NULL;
}

int line_serve(const struct line_command *commands)
{
    for (const char *name; (name = line_next()) != NULL;) {
        const struct line_command *command = commands;

        while (command->name != NULL && strcmp(command->name, name) != 0)
            command++;
        need(command->name != NULL, "the command is unknown");
        command->run();
    }
    return EXIT_SUCCESS;
}

unsigned long line_number(void)
{
    return strtoul(line_word(), NULL, 10);
}

const uint8_t *line_bytes(size_t *size)
{
    char *word = (char *)line_word(); /* It points into `line`, which may be written. */
    uint8_t *bytes = (uint8_t *)word;

    *size = strlen(word) / 2;
    for (size_t i = 0; i < *size; i++)
        bytes[i] = (uint8_t)(nibble(word[2 * i]) << 4 | nibble(word[2 * i + 1]));
    return bytes;
}

const uint8_t *line_exactly(size_t size)
{
    size_t found;
    const uint8_t *bytes = line_bytes(&found);

    need(found == size, "an argument has the wrong length");
    return bytes;
}

void line_reply(const void *bytes, size_t size)
{
    fputs(size == 0 ? " -" : " ", stdout);
    for (size_t i = 0; i < size; i++)
        printf("%02x", ((const uint8_t *)bytes)[i]);
}

void line_reply_status(int status)
{
    uint8_t byte = (uint8_t)status;

    line_reply(&byte, 1);
}
