/* etsi014, if its libraries were there at the build. cli/etsi014 does the work. */
#include "cli/commands/commands.h"
#include "cli/etsi014/process.h"
#include "cli/io/report.h"

bool run_etsi014(struct cli *cli)
{
#ifdef ETSI014_LACKS
    return fail(cli,
                "this isokex was built without " ETSI014_LACKS ", so it cannot serve ETSI 014; "
                "install libmicrohttpd-dev, libgnutls28-dev and libjansson-dev, and rebuild it "
                "with -Dmicrohttpd=enabled");
#else
    return etsi_run(cli);
#endif
}
