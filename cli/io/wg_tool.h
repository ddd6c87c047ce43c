/* Reading and changing the peers of a WireGuard interface, many at a time, through wg(8). */
#ifndef ISOKEX_CLI_IO_WG_TOOL_H
#define ISOKEX_CLI_IO_WG_TOOL_H

#include <sodium.h>

#include "cli/io/subprocess.h"

#define WG_KEY_SIZE 32
#define WG_TEXT_SIZE sodium_base64_ENCODED_LEN(WG_KEY_SIZE, sodium_base64_VARIANT_ORIGINAL)
#define WG_TEXT_LENGTH (WG_TEXT_SIZE - 1)
#define WG_KEY_FORM "a public key as `wg show` prints it: 44 characters of base64"

/* Each change takes a descriptor, and the usual limit on those is 1024. */
#define WG_MAX_CHANGES 128

struct wg_tool {
    const char *interface;
    struct child runner; /* The timeout and the descriptors for each run of `wg`. */
};

/* The columns of a peer's line in `wg show IFACE dump`. `wg show IFACE preshared-keys` prints only
 * the first two. */
enum wg_column {
    WG_PUBLIC_KEY,
    WG_PRESHARED_KEY,
    WG_ENDPOINT,
    WG_ALLOWED_IPS,
    WG_LATEST_HANDSHAKE,
    WG_BYTES_RECEIVED,
    WG_BYTES_SENT,
    WG_KEEPALIVE,
    WG_COLUMN_COUNT,
};

struct wg_row {
    char *columns[WG_COLUMN_COUNT];
};

/* The output of `wg show`. It holds every peer's preshared key. */
struct wg_listing {
    char *text;
    size_t size;
    struct wg_row *rows; /* Sorted by public key. */
    size_t count;
};

struct wg_change {
    const char *public_key, *preshared_key;
    /* If set, the peer is removed and added again with the settings in this row of a dump. That is
     * the only way to end its sessions. The row's text is altered. */
    const struct wg_row *remake_from;
};

void wg_encode_key(char text[WG_TEXT_SIZE], const uint8_t key[WG_KEY_SIZE]);

/* Writes the key as `wg` prints it. False unless `given` is a key in base64. */
bool wg_parse_key(char text[WG_TEXT_SIZE], const char *given);

/* Gets every peer's columns up to `last`, in one run. Free the listing either way. */
bool wg_show(struct wg_listing *listing, const struct wg_tool *tool, enum wg_column last,
             char problem[PROBLEM_SIZE]);
const struct wg_row *wg_find(const struct wg_listing *listing, const char *public_key);
void wg_listing_free(struct wg_listing *listing);

/* Makes 1 to WG_MAX_CHANGES changes in one run. After a failure, some may have been made. `wg` adds
 * any peer that is not there, so name only those of a fresh listing. */
bool wg_set(const struct wg_tool *tool, const struct wg_change *changes, size_t count,
            char problem[PROBLEM_SIZE]);

#endif
