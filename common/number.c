#include "common/number.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, " \t\r\n");
}

bool number_parse(uint64_t *number, const char *text)
{
    char *end;

    text = skip_blanks(text);
    errno = 0;
    *number = strtoull(text, &end, 10);
    return isdigit((unsigned char)*text) && !*skip_blanks(end) && errno == 0;
}

/* Moves *text past the number and the blanks after it. */
static bool take_decimal(double *number, const char **text)
{
    const char *start = skip_blanks(*text);
    char *end;

    *number = strtod(start, &end);
    *text = skip_blanks(end);
    return end > start && (size_t)(end - start) == strspn(start, "0123456789.");
}

bool decimal_parse(double *number, const char *text)
{
    return take_decimal(number, &text) && !*text;
}

/* Moves *text past the unit and the blanks after it. Returns its milliseconds, or 0 if unknown. */
static double take_unit(const char **text)
{
    static const struct {
        const char *names[6];
        double ms;
    } units[] = {
        {{"ms", "msec"}, 1},
        {{"s", "sec", "secs", "second", "seconds"}, 1000},
        {{"m", "min", "mins", "minute", "minutes"}, 60000},
        {{"h", "hr", "hour", "hours"}, 3600000},
        {{"d", "day", "days"}, 86400000},
    };
    const char *start = *text;
    size_t length = strcspn(start, " \t\r\n0123456789.");

    *text = skip_blanks(start + length);
    for (size_t i = 0; i < sizeof units / sizeof *units; i++)
        for (const char *const *name = units[i].names; *name; name++)
            if (strlen(*name) == length && strncasecmp(start, *name, length) == 0)
                return units[i].ms;
    return 0;
}

bool duration_parse(uint64_t *ms, const char *text)
{
    double total = 0, value;

    for (bool first = true; first || *text; first = false) {
        if (!take_decimal(&value, &text))
            return false;
        double unit = first && !*text ? 1000 : take_unit(&text);
        if (unit == 0)
            return false;
        total += value * unit;
    }
    *ms = total < 1e18 ? (uint64_t)(2 * total + 1) / 2 : UINT64_MAX;
    return true;
}
