/* seal and open: keys that travel in an envelope. */
#include "cli/commands/commands.h"
#include "cli/commands/key_report.h"
#include "cli/io/key_encoding.h"
#include "cli/io/read_file.h"
#include "cli/io/report.h"
#include "cli/io/write_file.h"
#include "common/utf8.h"

/* Far above any suite's envelope, so that the daemon sees a damaged one and can name its size. */
#define MAX_ENVELOPE_SIZE (32 << 10)

static bool prepare_envelope(struct cli *cli)
{
    const char *const *text = cli->args.text;
    if (!check_distinct_files(cli) || !prepare_output(cli, OPT_ENVELOPE))
        return false;
    if (strcmp(text[OPT_ENVELOPE], "-") == 0 && (!text[OPT_OUT] || strcmp(text[OPT_OUT], "-") == 0))
        return fail_usage(cli, "stdout carries the envelope, so the key needs --out FILE");
    return true;
}

bool run_seal(struct cli *cli)
{
    /* The envelope is written first, since a key without it is one that the peer can never get. The
     * files are then compared again: two paths to one file show only once it exists. */
    return prepare_envelope(cli) &&
           cli_await(cli, isokex_seal(cli->client, cli->args.operands[0], &cli->options)) &&
           save_file(cli, cli->args.text[OPT_ENVELOPE], *isokex_result_envelope(cli->call),
                     FORMAT_RAW) &&
           check_distinct_files(cli) && deliver_key(cli);
}

static bool is_utf8(struct isokex_bytes file)
{
    uint32_t point;
    for (size_t at = 0, size; at < file.size; at += size)
        if (!(size = utf8_decode(&point, file.data + at, file.size - at)))
            return false;
    return true;
}

static bool has_only_crlf(struct isokex_bytes file)
{
    for (size_t i = 0; i < file.size; i++)
        if (file.data[i] == '\n' && (i == 0 || file.data[i - 1] != '\r'))
            return false;
    return memchr(file.data, '\n', file.size);
}

/* How a file that the daemon refused seems to have been handled as text, or NULL. A true envelope
 * has a few NULs in its header, and then bytes that look random. */
static const char *sign_of_text_mode(struct isokex_bytes file)
{
    enum encoding encoding;
    const struct stand_in *first = stand_in_at((const char *)file.data, file.size);
    if (text_encoding(file.data, file.size) != ENCODING_BYTES || (first && !first->plain))
        return "it starts with a byte-order mark, as after an editor or PowerShell's >";
    if (key_is_text(&encoding, file))
        return "it is text, so decode it first if it is hex or base64";
    if (!memchr(file.data, '\0', file.size))
        return "it has no NUL bytes, as after a stay in a shell variable";
    /* Anything shorter may be a header alone, which is valid UTF-8. */
    if (file.size >= 64 && is_utf8(file))
        return "it was converted to UTF-8 or ASCII";
    if (has_only_crlf(file))
        return "its LF bytes seem to have become CR LF, as in a transfer in text mode";
    return file.data[file.size - 1] == '\n' ? "a line break may have been added at its end" : NULL;
}

static bool open_envelope(struct cli *cli, struct isokex_bytes file, const char *path)
{
    isokex_call *call =
        isokex_unseal(cli->client, cli->args.text[OPT_FROM], file.data, file.size, &cli->options);
    enum isokex_code code = cli_try(cli, call);
    const char *sign = code == ISOKEX_HANDSHAKE_FAILED ? sign_of_text_mode(file) : NULL;
    if (!sign)
        return code == ISOKEX_OK || fail_call(cli, call);
    report_failure(cli, EXIT_FAILED, isokex_code_name(code),
                   "%s must hold an envelope's raw bytes, but %s. The daemon says: %s",
                   strcmp(path, "-") ? path : "the input", sign, isokex_error(call));
    return false;
}

bool run_open(struct cli *cli)
{
    const char *path = cli->args.text[OPT_ENVELOPE];
    struct blob file = {0};
    bool ok = check_distinct_files(cli) && load_file(cli, &file, path, MAX_ENVELOPE_SIZE) &&
              open_envelope(cli, blob_view(&file), path) && deliver_key(cli);
    blob_free(&file);
    return ok;
}
