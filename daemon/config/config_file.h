/* The config file's sections and keys. */
#ifndef ISOKEX_CONFIG_CONFIG_FILE_H
#define ISOKEX_CONFIG_CONFIG_FILE_H

#include "daemon/config/config.h"
#include "daemon/config/line_reader.h"

#define CONFIG_MAX_BYTES ((size_t)1 << 20)

/* Adds the file to the config, which needs config_free whether or not this succeeds. */
bool config_file_parse(struct config *config, struct text *text, struct error *error);

#endif
