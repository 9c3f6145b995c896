/* Starts the processes, each on its CPUs, and supervises them when there are several. */
#include "starter.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { GRACE_SECONDS = 10 };

struct family {
    const struct plan *plan;
    pid_t *pids; /* 0 once reaped */
    size_t running;
    int status;
    bool failed;
    bool stopping; /* we, or the kubelet, have asked them to end */
    int stop_signal;
};

/* Returns only on failure, with the exit status that a shell would give. */
static int become(const struct plan *plan, const struct process *process) {
    static char text[CPUS_TEXT];
    sigset_t none;
    cpus_text(&process->cpus, text);
    if (!cpus_pin(&process->cpus)) {
        explain_exit(plan, "cannot pin %s to CPUs %s: %s", process->argv[0], text, strerror(errno));
        return EXIT_FAILURE;
    }
    setenv("PROCESS_CPUS", text, 1);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    execvp(process->argv[0], process->argv);
    int reason = errno;
    explain_exit(plan, "cannot run %s: %s", process->argv[0], strerror(reason));
    return reason == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

static void signal_all(const struct family *family, int number) {
    for (size_t n = 0; n < family->plan->count; n++)
        if (family->pids[n]) kill(family->pids[n], number);
}

static void stop_the_rest(struct family *family) {
    if (family->stopping) return;
    family->stopping = true;
    family->stop_signal = SIGTERM;
    signal_all(family, SIGTERM);
    alarm(GRACE_SECONDS);
}

/* Waits for the exec, so that nothing is started after a process that cannot run. */
static bool start(struct family *family, size_t n) {
    int failure[2];
    if (pipe2(failure, O_CLOEXEC) != 0) {
        explain_exit(family->plan, "cannot make a pipe: %s", strerror(errno));
        family->status = EXIT_FAILURE;
        return false;
    }
    unsigned char status = EXIT_FAILURE;
    pid_t pid = fork();
    if (pid == 0) {
        int nothing = n + 1 < family->plan->count ? open("/dev/null", O_RDONLY | O_CLOEXEC) : -1;
        if (nothing >= 0) dup2(nothing, STDIN_FILENO); /* standard input belongs to the last process */
        status = (unsigned char)become(family->plan, &family->plan->processes[n]);
        _exit(write(failure[1], &status, 1) == 1 ? status : EXIT_FAILURE);
    }
    if (pid < 0) explain_exit(family->plan, "cannot start a process: %s", strerror(errno));
    close(failure[1]);
    bool started = pid > 0 && read(failure[0], &status, 1) == 0;
    close(failure[0]);
    if (started) {
        family->pids[n] = pid;
        family->running++;
    } else {
        family->status = status;
    }
    return started;
}

/* The last process is the main one, as with CPU-Pooler's starter. The others may finish, but not fail. */
static void ended(struct family *family, size_t n, int how) {
    const struct plan *plan = family->plan;
    int status = WIFEXITED(how) ? WEXITSTATUS(how) : EXIT_SIGNAL + WTERMSIG(how);
    bool as_asked = family->stopping && (status == EXIT_SIGNAL + family->stop_signal || status == EXIT_SIGNAL + SIGKILL);
    bool is_main = n + 1 == plan->count;
    family->pids[n] = 0;
    family->running--;
    if (status != 0 && !as_asked) {
        explain_exit(plan, "%s %s %d", plan->processes[n].argv[0],
                     WIFEXITED(how) ? "exited with status" : "was killed by signal",
                     WIFEXITED(how) ? status : WTERMSIG(how));
        if (!family->failed) family->status = status;
        family->failed = true;
    } else if (is_main && !family->failed) {
        family->status = status;
    }
    if (is_main || family->failed) stop_the_rest(family);
}

static void reap(struct family *family) {
    int how;
    for (pid_t pid; (pid = waitpid(-1, &how, WNOHANG)) > 0;) /* as PID 1, also the orphans of our children */
        for (size_t n = 0; n < family->plan->count; n++)
            if (family->pids[n] == pid) ended(family, n, how);
}

int run(const struct plan *plan) {
    if (plan->count == 1) return become(plan, &plan->processes[0]);

    struct family family = {.plan = plan, .pids = calloc(plan->count, sizeof(pid_t))};
    if (!family.pids) return EXIT_FAILURE;
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    signal(SIGCHLD, SIG_DFL);
    for (size_t n = 0; n < plan->count && !family.failed; n++) family.failed = !start(&family, n);
    if (family.failed) stop_the_rest(&family);

    while (family.running) {
        siginfo_t sent;
        int number = sigwaitinfo(&all, &sent);
        if (number == SIGCHLD) {
            reap(&family);
        } else if (number == SIGALRM && sent.si_code == SI_KERNEL) {
            say("killing the processes that did not stop within %d s", GRACE_SECONDS);
            signal_all(&family, SIGKILL);
        } else if (number > 0 && number != SIGPIPE) {
            if (number == SIGTERM || number == SIGINT || number == SIGQUIT) {
                family.stopping = true; /* the pod's own grace period applies, not ours */
                family.stop_signal = number;
            }
            signal_all(&family, number);
        }
    }
    free(family.pids);
    return family.status;
}
