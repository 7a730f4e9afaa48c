/* decoder/cli/completion.h: what a shell should offer, from the tables of commands and flags. */
#pragma once

#include <stdio.h>

/*
 * `words` follow "heapscribe" up to the cursor, and end with NULL. The last is the one being typed.
 * The scripts in packaging/completion/ read the answer, which is lines of two or three fields
 * between tabs:
 *
 *     word       TEXT  [SUMMARY]   a candidate; the shell drops those that do not match
 *     files      GLOB              file names that match, and directories
 *     folders    *                 directories
 *     processes  *                 pids
 *     program    INDEX             words[INDEX] starts another program's command line
 *
 * In a word such as "--by=pe", they stand for what follows the "=".
 */
void hs_print_completions(FILE *out, char *const *words);
