/* Waits until CPU-Pooler's cpusetter has confined the container, then runs the plan. */
#include "starter.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

enum { POLL_NANOSECONDS = 50 * 1000 * 1000 };

/* Through a rename, since after a reboot the old copy may still be there, or running. */
static int install(const char *target) {
    char draft[PATH_MAX];
    snprintf(draft, sizeof draft, "%s.new", target);
    int from = open("/proc/self/exe", O_RDONLY), to = open(draft, O_WRONLY | O_CREAT | O_TRUNC, 0755);
    ssize_t copied = from < 0 || to < 0 ? -1 : 1;
    while (copied > 0) copied = sendfile(to, from, NULL, 1 << 20);
    if (copied == 0 && fchmod(to, 0755) == 0 && close(to) == 0 && rename(draft, target) == 0) return EXIT_SUCCESS;
    say("cannot install %s: %s", target, strerror(errno));
    return EXIT_FAILURE;
}

static int give_up(const struct plan *plan, const struct cpus *actual) {
    static char wanted[CPUS_TEXT], got[CPUS_TEXT];
    cpus_text(&plan->expected, wanted);
    cpus_text(actual, got);
    bool reachable = cpus_within(&plan->expected, actual);
    if (reachable && plan->pin_on_timeout) {
        say("expected the cpuset %s, but it is still %s; going on with affinity alone, so other containers "
            "may share these CPUs", wanted, got);
        return EXIT_SUCCESS;
    }
    if (reachable && plan->post_start) {
        explain_exit(plan, "expected the cpuset %.200s, but after %ld s it is %.200s. CPU-Pooler's cpusetter cannot "
                     "act until the postStart hook of container %.63s has ended: shorten or remove that hook. If it "
                     "did end in time, see the cpusetter's log", wanted, plan->timeout, got, plan->post_start);
        return EXIT_FAILURE;
    }
    explain_exit(plan, "expected the cpuset %.200s, but after %ld s it is %.200s. %s", wanted, plan->timeout, got,
                 reachable ? "CPU-Pooler's cpusetter has not confined this container: most likely its --cpusetroot "
                             "is not where the kubelet keeps the pods' cgroups, or it is not running on this node"
                           : "Something else has confined this container, or the node lacks these CPUs: check the "
                             "pool file, and that the kubelet's own CPU manager is off");
    return EXIT_FAILURE;
}

static int await_cpuset(const struct plan *plan) {
    static char wanted[CPUS_TEXT];
    hold_stop_signals();
    double deadline = now() + (double)plan->timeout;
    for (bool first = true;; first = false) {
        struct cpus actual;
        if (!cpus_of_cpuset(&actual)) {
            explain_exit(plan, "cannot read the cpuset: %s", strerror(errno));
            return EXIT_FAILURE;
        }
        if (memcmp(&actual, &plan->expected, sizeof actual) == 0) return EXIT_SUCCESS;
        if (now() >= deadline) return give_up(plan, &actual);
        if (first) say("waiting up to %ld s for the cpuset %s", plan->timeout, cpus_text(&plan->expected, wanted));
        int number = doze(POLL_NANOSECONDS);
        if (number) return EXIT_SIGNAL + number;
    }
}

static int carry_out(struct plan *plan, int argc, char **argv) {
    const char *problem = plan_parse(argc, argv, plan);
    if (problem) {
        explain_exit(plan, "bad command line: %s", problem);
        return EXIT_USAGE;
    }
    problem = plan_assign(plan, getenv("CPU_POOLS"), getenv("EXCLUSIVE_CPUS"), getenv("SHARED_CPUS"));
    if (problem) {
        explain_exit(plan, "%s", problem);
        return EXIT_FAILURE;
    }
    int status = await_cpuset(plan);
    return status == EXIT_SUCCESS ? run(plan) : status;
}

int main(int argc, char **argv) {
    if (argc > 0 && strcmp(basename(argv[0]), "hwadmit-probe") == 0) return probe(argc, argv);
    if (argc == 3 && strcmp(argv[1], "--install") == 0) return install(argv[2]);
    struct plan plan;
    int status = carry_out(&plan, argc, argv);
    plan_free(&plan);
    return status;
}
