/* Stands in for libFuzzer: gives each named file to the target, in a block of exactly its size. */
#include "fuzz.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		FILE *file = fopen(argv[i], "rb");
		struct stat info;

		if (!file || fstat(fileno(file), &info) != 0)
			err(1, "%s", argv[i]);

		const size_t size = (size_t)info.st_size;
		uint8_t *data = malloc(size ? size : 1);

		if (!data || fread(data, 1, size, file) != size)
			err(1, "%s", argv[i]);
		fclose(file);
		LLVMFuzzerTestOneInput(data, size);
		free(data);
	}
	printf("replayed %d\n", argc - 1);
	return 0;
}
