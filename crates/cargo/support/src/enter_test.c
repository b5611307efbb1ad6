/* Gives a Rust test the folder, variables and arguments that Bazel would, before its main starts.
 *
 * STEPS is a run of strings, each a letter and its operand:
 *   X  exit, since the test is filtered out      T  make a scratch folder from this template
 *   S  set a variable to a path in that folder   U  unset a variable
 *   E  set a variable                            D  change to a folder
 *   A  add an argument, which takes starting the program again
 */
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char steps[] = STEPS;

static void check(int succeeded, const char* operand) {
  if (!succeeded) {
    perror(operand);
    exit(1);
  }
}

/* The entry is NAME=PATH. A path that ends in a slash is a folder, which this makes. */
static void set_path(const char* scratch, const char* entry) {
  const char* path = strchr(entry, '=') + 1;
  int name_length = path - entry;
  char* variable;
  int length = asprintf(&variable, "%.*s%s/%s", name_length, entry, scratch, path);
  check(length > 0, entry);
  if (variable[length - 1] == '/') {
    variable[length - 1] = 0;
    char* folder = variable + name_length;
    check(!mkdir(folder, 0700) || !access(folder, W_OK), folder);
  }
  check(!putenv(variable), entry);
}

__attribute__((constructor)) static void enter_test(int argc, char** argv) {
  /* The mark tells this test, started again, from any other that it starts. */
  const char* mark = getenv("UNBAZEL_ENTERED");
  if (mark && !strcmp(mark, __FILE__)) return;
  setenv("UNBAZEL_ENTERED", __FILE__, 1);

  char** arguments = calloc(argc + sizeof steps, sizeof *arguments);
  int count = argc;
  check(arguments != NULL, "calloc");
  memcpy(arguments, argv, argc * sizeof *argv);
  char* self = realpath(argv[0], NULL);
  const char* scratch = NULL;
  for (char* step = steps; *step; step += strlen(step) + 1) {
    char* operand = step + 1;
    if (*step == 'X') exit(0);
    if (*step == 'T') check((scratch = mkdtemp(operand)) != NULL, operand);
    if (*step == 'S') set_path(scratch, operand);
    if (*step == 'U') unsetenv(operand);
    if (*step == 'E') check(!putenv(operand), operand);
    if (*step == 'D') check(!chdir(operand), operand);
    if (*step == 'A') arguments[count++] = operand;
  }
  if (count > argc) check(self && !execv(self, arguments), argv[0]);
  free(self);
  free(arguments);
}
