/* Messages, to the container's log and to its termination message. */
#include "starter.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

enum { LONGEST = 2048 }; /* the kubelet keeps 4096 bytes of a termination message */

__attribute__((format(printf, 2, 0))) static void write_line(int log, const char *format, va_list arguments) {
    char line[LONGEST];
    vsnprintf(line, sizeof line, format, arguments);
    for (char *each = line; *each; each++) /* a program's name must not forge a line */
        if ((unsigned char)*each < ' ' || *each == 0x7f) *each = '?';
    dprintf(STDERR_FILENO, "hwadmit-starter: %s\n", line);
    if (log >= 0) dprintf(log, "hwadmit-starter: %s\n", line);
}

void say(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_line(-1, format, arguments);
    va_end(arguments);
}

void explain_exit(const struct plan *plan, const char *format, ...) {
    int log = open(plan->log, O_WRONLY | O_APPEND | O_CLOEXEC);
    va_list arguments;
    va_start(arguments, format);
    write_line(log, format, arguments);
    va_end(arguments);
    if (log >= 0) close(log);
}
