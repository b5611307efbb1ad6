/* Gives a Rust test the folder, variables and arguments that Bazel would, before its main starts.
 *
 * STEPS is a run of strings, each a letter and its operand:
 *   X  exit, since the test is filtered out      T  make TEST_TMPDIR from this template
 *   E  set a variable                            D  change to a folder
 *   A  add an argument, which takes starting the program again
 */
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char steps[] = STEPS;

static void check(int succeeded, const char* operand) {
  if (!succeeded) {
    perror(operand);
    exit(1);
  }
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
  for (char* step = steps; *step; step += strlen(step) + 1) {
    char* operand = step + 1;
    if (*step == 'X') exit(0);
    if (*step == 'T') check(mkdtemp(operand) && !setenv("TEST_TMPDIR", operand, 1), operand);
    if (*step == 'E') check(!putenv(operand), operand);
    if (*step == 'D') check(!chdir(operand), operand);
    if (*step == 'A') arguments[count++] = operand;
  }
  if (count > argc) check(self && !execv(self, arguments), argv[0]);
  free(self);
  free(arguments);
}
