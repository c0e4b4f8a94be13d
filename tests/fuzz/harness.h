/* SPDX-License-Identifier: BSD-3-Clause */
/* What the fuzz targets share. They run the commands' own entry points, in their own process. */
#ifndef KT_TESTS_FUZZ_HARNESS_H
#define KT_TESTS_FUZZ_HARNESS_H

#include <stdint.h>
#include <stdlib.h>

/* The fuzzer takes an abort for a finding, and keeps the input. */
#define EXPECT(condition) ((condition) ? (void)0 : abort())

/* libFuzzer's interface. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t bytes, size_t room, unsigned int seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t bytes, size_t room);

/* The path of a file that holds @data until the next call. */
char *fuzz_file(const void *data, size_t bytes);

/* Aborts unless the command succeeds or refuses its input, and closes all that it opened. */
void fuzz_run(int (*command)(int argc, char **argv), char **argv);
#define FUZZ_RUN(command, ...) fuzz_run(command, (char *[]){ #command, __VA_ARGS__, NULL })

#endif
