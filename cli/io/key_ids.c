/* The rows of a batch hold keys beside their ids, so stdin is read as key_text.h describes, and no
 * message quotes it. */
#include "cli/io/key_ids.h"

#include "cli/io/key_encoding.h"
#include "cli/io/key_text.h"
#include "cli/io/read_file.h"
#include "cli/io/report.h"
#include "crypto/base/ct.h"

#define MAX_INPUT_SIZE (1 << 20)
#define SEPARATORS " \t,\"'"

/* The fourth word of a batch's row is made_here or made_by_peer, and only a label follows it. This
 * is the layout of that word's start. */
#define ROW_WORDS 4
#define ORIGIN_LAYOUT ((const char[]){DIGIT, DIGIT, DIGIT, DIGIT, '_', '\0'})

#define TOO_MANY "a batch has at most %d ids; split them among several commands"

static void add(struct key_ids *list, const uint8_t *id)
{
    memcpy(list->bytes[list->count], id, KEY_ID_BYTES);
    list->ids[list->count] = (struct isokex_bytes){list->bytes[list->count], KEY_ID_BYTES};
    list->count++;
}

/* Decodes the operand in place. */
static bool read_operand(struct cli *cli, struct key_ids *list, char *text)
{
    size_t size = strlen(text);
    const char *cause;
    char place[48] = "";
    if (list->is_batch)
        snprintf(place, sizeof place, "id %zu of %zu: ", list->count + 1, cli->args.operand_count);
    if (strcmp(text, "-") == 0)
        return fail_usage(cli, "give either ids or -, not both");
    if (decode_hex((uint8_t *)text, &size, &cause))
        return fail_usage(cli, "%san id is 32 hex digits, but %s", place, cause);
    if (size != KEY_ID_BYTES)
        return fail_usage(cli, "%san id is 32 hex digits, not %zu", place, 2 * size);
    add(list, (uint8_t *)text);
    return true;
}

/* Takes the next word off the line. Returns false at the line's end. */
static bool next_word(struct passage *word, struct passage *line)
{
    passage_skip_to(line, line->layout + strspn(line->layout, SEPARATORS));
    *word = *line;
    word->end = line->layout + strcspn(line->layout, SEPARATORS "\n");
    passage_skip_to(line, word->end);
    return word->layout < word->end;
}

static bool is_row(struct passage line)
{
    struct passage word;
    for (int i = 0; i < ROW_WORDS; i++)
        if (!next_word(&word, &line))
            return false;
    return strncmp(word.layout, ORIGIN_LAYOUT, strlen(ORIGIN_LAYOUT)) == 0;
}

static bool read_word(struct cli *cli, struct key_ids *list, struct passage word, size_t number)
{
    struct blob id = {0};
    const char *cause;
    bool is_id = !passage_decode_hex(&id, word, &cause) && id.size == KEY_ID_BYTES;
    bool has_room = list->count < ISOKEX_MAX_BATCH;
    if (is_id && has_room)
        add(list, id.bytes);
    blob_free(&id);
    if (!is_id)
        return fail(cli,
                    "word %zu on line %zu of the input is not an id of 32 hex digits; give only "
                    "ids, or the plain output of `isokex new --count N`",
                    number, word.line);
    return has_room || fail(cli, TOO_MANY, ISOKEX_MAX_BATCH);
}

static bool read_lines(struct cli *cli, struct key_ids *list, struct passage at)
{
    while (at.layout < at.end) {
        size_t most_words = is_row(at) ? 1 : SIZE_MAX;
        struct passage word;
        for (size_t number = 1; number <= most_words && next_word(&word, &at); number++)
            if (!read_word(cli, list, word, number))
                return false;
        const char *line_end = strchr(at.layout, '\n');
        passage_skip_to(&at, line_end ? line_end + 1 : at.end);
    }
    return list->count > 0 || fail(cli, "the input has no ids");
}

/* In a key file ";" starts a comment. Between two ids, that would silently drop the second. */
static void semicolons_to_commas(struct blob *file)
{
    for (size_t i = 0; i < file->size; i++)
        file->bytes[i] = (uint8_t)ct_select(ct_equal(file->bytes[i], ';'), ',', file->bytes[i]);
}

static bool read_input(struct cli *cli, struct key_ids *list)
{
    struct blob file;
    struct key_text text = {0};
    bool ok = load_file(cli, &file, "-", MAX_INPUT_SIZE);
    if (ok) {
        enum encoding encoding;
        const char *cause;
        semicolons_to_commas(&file);
        (void)key_is_text(&encoding, blob_view(&file));
        size_t line = key_text_split(&text, blob_view(&file), encoding, &cause);
        ok = line ? fail(cli, "line %zu of the input: %s", line, cause)
                  : read_lines(cli, list, passage_of(&text));
    }
    key_text_free(&text);
    blob_free(&file);
    return ok;
}

bool key_ids_read(struct cli *cli, struct key_ids *list)
{
    const struct arguments *args = &cli->args;
    bool from_input = args->operand_count == 1 && strcmp(args->operands[0], "-") == 0;
    list->count = 0;
    list->is_batch = from_input || args->operand_count > 1;
    if (from_input)
        return read_input(cli, list);
    if (args->operand_count > ISOKEX_MAX_BATCH)
        return fail_usage(cli, TOO_MANY, ISOKEX_MAX_BATCH);
    for (size_t i = 0; i < args->operand_count; i++)
        if (!read_operand(cli, list, args->operands[i]))
            return false;
    return true;
}
