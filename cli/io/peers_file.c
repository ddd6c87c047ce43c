#include "cli/io/peers_file.h"

#include <stdlib.h>

#include "cli/io/read_file.h"
#include "cli/io/report.h"
#include "common/escape.h"
#include "common/name.h"

/* As many as the daemon lets one user watch by default. */
#define MAX_PEERS 1024
#define MAX_FILE_SIZE (1 << 20)

#define BLANKS " \t\f\v"
#define LINE_FORM "a line is a peer's name, a space, and its WireGuard public key"

#define fail_at(cli, path, line, format, ...)                                                      \
    fail(cli, "%s:%zu: " format, path, (line)->number, __VA_ARGS__)

/* NULL at the end of the line, and at a comment. */
static const char *next_word(char **rest)
{
    const char *word;
    do
        word = strsep(rest, BLANKS);
    while (word && !word[0]);
    return word && !strchr("#;", word[0]) ? word : NULL;
}

/* No message shows what stands in the place of a key, which may be a private one given in error. */
static bool parse_line(struct cli *cli, struct peer_line *line, char *rest, const char *path)
{
    const char *name = line->name, *key = next_word(&rest);
    if (wg_parse_key(line->public_key, name))
        return fail_at(cli, path, line, "the line starts with a key; %s", LINE_FORM);
    if (!key)
        return fail_at(cli, path, line, "the line has only one word; %s", LINE_FORM);
    if (!name_is_valid(name, strlen(name)))
        return fail_at(cli, path, line, "%s is not a name: use 1 to %d of " NAME_CHARACTERS,
                       QUOTE(name), NAME_MAX_LENGTH);
    if (!wg_parse_key(line->public_key, key))
        return fail_at(cli, path, line, "%s needs " WG_KEY_FORM, QUOTE(name));
    if (next_word(&rest))
        return fail_at(cli, path, line, "more follows the key of %s; start a comment with #",
                       QUOTE(name));
    return true;
}

static bool add_line(struct cli *cli, struct peers_file *file, const struct peer_line *line,
                     const char *path)
{
    for (const struct peer_line *other = file->lines; other < file->lines + file->count; other++) {
        if (strcmp(other->name, line->name) == 0)
            return fail_at(cli, path, line, "%s is on line %zu too; remove one of the two",
                           QUOTE(line->name), other->number);
        if (strcmp(other->public_key, line->public_key) == 0)
            return fail_at(cli, path, line,
                           "%s has the same key as %s on line %zu; give each peer its own",
                           QUOTE(line->name), QUOTE(other->name), other->number);
    }
    if (file->count == MAX_PEERS)
        return fail_at(cli, path, line,
                       "more than the limit of %d peers; move the rest to another file and process",
                       MAX_PEERS);
    file->lines[file->count++] = *line;
    return true;
}

bool peers_file_read(struct cli *cli, struct peers_file *file, const char *path)
{
    *file = (struct peers_file){.lines = calloc(MAX_PEERS, sizeof *file->lines)};
    if (!file->lines)
        return fail(cli, "out of memory");
    if (!load_settings(cli, &file->text, path, MAX_FILE_SIZE))
        return false;
    char *rest = (char *)file->text.bytes;
    for (size_t number = 1; rest; number++) {
        char *words = strsep(&rest, "\n");
        struct peer_line line = {.name = next_word(&words), .number = number};
        if (line.name && !(parse_line(cli, &line, words, path) && add_line(cli, file, &line, path)))
            return false;
    }
    return true;
}

void peers_file_free(struct peers_file *file)
{
    blob_free(&file->text);
    free(file->lines);
}
