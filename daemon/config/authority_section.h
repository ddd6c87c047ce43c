/* The patterns and templates of an [authority NAME] section: what is valid, and what they mean. */
#ifndef ISOKEX_CONFIG_AUTHORITY_SECTION_H
#define ISOKEX_CONFIG_AUTHORITY_SECTION_H

#include "daemon/config/config.h"

#define MAX_AUTHORITIES 64
#define SUBJECT_MAX_LENGTH 1023 /* With a name put into it. */

/* Each checks one value, and the last a whole section. */
bool authority_check_pattern(const char *text, struct error *error);
bool authority_check_subject(const char *text, struct error *error);
bool authority_check_address(const char *text, struct error *error);
bool authority_check_section(const struct authority_section *section, struct error *error);

/* As a shell would match them, except that only a dot matches a dot. Both must be valid. */
bool authority_pattern_matches(const char *pattern, const char *name);

/* Copies the template with the name in place of each %s. Any other % is plain text. False if the
 * result and its NUL do not fit. */
bool authority_fill_in(char *text, size_t size, const char *template, const char *name);

/* Otherwise it is a DNS name. */
bool authority_subject_is_uri(const char *subject);

#endif
