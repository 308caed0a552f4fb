/* Records requests to the kernel's driver on a tape. */
#include "tape.h"

#include <stdarg.h>
#include <sys/ioctl.h>

/* How much of what a request points to is kept: that of memory, and of two controls. */
static size_t size_of_parameters(unsigned number, const uint32_t *words)
{
	if (number == 0x2b && (words[3] == 0x3e || words[3] == 0x40))
		return 72;
	return number == 0x2a && (words[2] == 0xd01 || words[2] == 0x503c0104) ? words[6] : 0;
}

int ioctl(int fd, unsigned long request, ...)
{
	va_list arguments;

	va_start(arguments, request);
	void *argument = va_arg(arguments, void *);
	va_end(arguments);

	const int result = REAL(ioctl)(fd, request, argument);

	if (_IOC_TYPE(request) != 'F' || result != 0)
		return result;

	FILE *tape = begin_line("ioctl");
	const size_t more = size_of_parameters(_IOC_NR(request), argument);

	fprintf(tape, " %x", (unsigned)request);
	put_bytes(tape, argument, _IOC_SIZE(request));
	put_bytes(tape, more ? ((void **)argument)[2] : NULL, more);
	end_line(tape);
	return result;
}
