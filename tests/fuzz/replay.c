// SPDX-License-Identifier: BSD-3-Clause
/* Stands in for libFuzzer in an ordinary build: runs a target on the files named. */
#include <stdio.h>

#include "tests/fuzz/harness.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t bytes, size_t room)
{
	return bytes;
}

int main(int argc, char **argv)
{
	static uint8_t data[1 << 20];

	for (int i = 1; i < argc; i++) {
		FILE *file = fopen(argv[i], "r");
		size_t bytes;

		EXPECT(file);
		bytes = fread(data, 1, sizeof(data), file);
		EXPECT(feof(file));
		fclose(file);
		LLVMFuzzerTestOneInput(data, bytes);
	}
	return 0;
}
