/* The cards from `peer add`: one file for each name, with its cards as lines, oldest first. */
#ifndef ISOKEX_TRUST_PEER_FILES_H
#define ISOKEX_TRUST_PEER_FILES_H

#include "daemon/trust/change.h"
#include "daemon/trust/peers.h"

#define PEER_FILE_ENDING ".peer"

struct peer_file_name {
    char text[NAME_MAX_LENGTH + sizeof PEER_FILE_ENDING];
};

struct peer_file_name peer_file_name(const char *name);

bool peer_files_load(struct host *host, struct error *error);
/* Lists the cards of one file. Its context is the host. */
state_parser peer_file_parse;

/* For a step: folder_write of the name's cards, oldest first. With none, deletes its file. */
bool peer_file_write(struct change *change, const char *name, const struct peer *const *cards,
                     size_t count, change_step *next);

#endif
