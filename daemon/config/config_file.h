/* Parses the config file: sections of KEY = VALUE lines. */
#ifndef ISOKEX_CONFIG_CONFIG_FILE_H
#define ISOKEX_CONFIG_CONFIG_FILE_H

#include "daemon/config/config.h"
#include "daemon/config/line_reader.h"

#define CONFIG_MAX_BYTES ((size_t)1 << 20)

/* Applies the file's settings to the config. Call config_free even after a failure. */
bool config_file_parse(struct config *config, struct text *text, struct error *error);

#endif
