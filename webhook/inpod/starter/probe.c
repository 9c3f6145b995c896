/* `hwadmit-probe`: holds a GPU pod until the node's driver is there. It uses no GPU and no network. */
#include "starter.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { POLL_NANOSECONDS = 250 * 1000 * 1000, REMINDER_SECONDS = 15 };
enum { NO_DRIVER = 1, NO_MARKER = 2 };

static const char USAGE[] =
    "usage: hwadmit-probe --driver PATH... [--marker PATH] [--timeout SECONDS] [--on-timeout continue|fail]\n"
    "Waits until any one of the driver paths exists, and the marker too.\n";

struct wait {
    const char **drivers;
    size_t count;
    const char *marker;
    double timeout;
    bool fails, wants_help;
};

static bool parse(int argc, char **argv, struct wait *wait) {
    static const struct option OPTIONS[] = {
        {"driver", required_argument, NULL, 'd'},  {"marker", required_argument, NULL, 'm'},
        {"timeout", required_argument, NULL, 't'}, {"on-timeout", required_argument, NULL, 'o'},
        {"help", no_argument, NULL, 'h'},          {0},
    };
    char *end;
    for (int option; (option = getopt_long(argc, argv, "h", OPTIONS, NULL)) != -1;) {
        switch (option) {
        case 'd': wait->drivers[wait->count++] = optarg; break;
        case 'm': wait->marker = *optarg ? optarg : NULL; break;
        case 't':
            wait->timeout = strtod(optarg, &end);
            if (end == optarg || *end) return false;
            break;
        case 'o':
            wait->fails = strcmp(optarg, "fail") == 0;
            if (!wait->fails && strcmp(optarg, "continue") != 0) return false;
            break;
        case 'h': return wait->wants_help = true;
        default: return false;
        }
    }
    return optind == argc && wait->count > 0;
}

static int missing_parts(const struct wait *wait) {
    int missing = wait->marker && access(wait->marker, F_OK) != 0 ? NO_MARKER : 0;
    for (size_t each = 0; each < wait->count; each++)
        if (access(wait->drivers[each], F_OK) == 0) return missing;
    return missing | NO_DRIVER;
}

static void print_missing(const struct wait *wait, int missing) {
    if (missing & NO_DRIVER) {
        for (size_t each = 0; each < wait->count; each++)
            printf("%s%s", each ? " or " : "the NVIDIA kernel driver (", wait->drivers[each]);
        printf(missing & NO_MARKER ? ") and " : ")");
    }
    if (missing & NO_MARKER) printf("the GPU Operator's marker (%s)", wait->marker);
}

static int await_driver(const struct wait *wait) {
    double began = now(), said_at = began;
    for (int missing, said = 0; (missing = missing_parts(wait));) {
        if (now() - began >= wait->timeout) {
            printf("hwadmit: gave up after %g s without ", wait->timeout);
            print_missing(wait, missing);
            printf("; %s\n", wait->fails ? "failing" : "starting the pod anyway");
            return wait->fails ? EXIT_FAILURE : EXIT_SUCCESS;
        }
        if (missing != said || now() - said_at >= REMINDER_SECONDS) {
            printf("hwadmit: waiting for ");
            print_missing(wait, missing);
            printf("\n");
            fflush(stdout);
            said = missing;
            said_at = now();
        }
        int number = doze(POLL_NANOSECONDS);
        if (number) return EXIT_SIGNAL + number;
    }
    printf("hwadmit: the GPU stack is ready, after %.1f s\n", now() - began);
    return EXIT_SUCCESS;
}

int probe(int argc, char **argv) {
    const char *drivers[argc];
    struct wait wait = {.drivers = drivers, .timeout = 120};
    if (!parse(argc, argv, &wait)) {
        fputs(USAGE, stderr);
        return EXIT_USAGE;
    }
    if (wait.wants_help) return fputs(USAGE, stdout) < 0;
    hold_stop_signals();
    return await_driver(&wait);
}
