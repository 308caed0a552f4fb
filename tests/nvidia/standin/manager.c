/* The resource manager. Any request but the player's and the read-only question ends the process.
 */
#include "standin.h"

#include <err.h>
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#define CONTROL 0xc020462a
#define GET_ADDRESS_SPACE 0xd01

struct request {
	union {
		uint32_t word[4096];
		uint32_t *pointer[3];
	} argument;
	uint32_t number, parameters[64];
};

static struct request playing;
static int playing_error;

static void read_request(const struct line *line, struct request *request)
{
	request->number = (uint32_t)strtoul(line->word[1], NULL, 16);
	tape_bytes(line->word[2], &request->argument);
	if (tape_bytes(line->word[3], request->parameters))
		request->argument.pointer[2] = request->parameters;
}

static bool is_question(uint32_t number, const uint32_t *words)
{
	return number == CONTROL && words[2] == GET_ADDRESS_SPACE;
}

/* A fifth word is an errno to fail with. */
void standin_request(const struct line *line)
{
	read_request(line, &playing);
	playing_error = (int)tape_number(line->word[4]);
	if (is_question(playing.number, playing.argument.word))
		return;
	errno = ENOTTY;
	if (ioctl(-1, playing.number, &playing.argument) != -!!playing_error ||
	    errno != (playing_error ? playing_error : ENOTTY))
		errx(1, "a request's result or errno has changed");
}

static int answer(uint32_t *words)
{
	uint32_t *question = ((uint32_t **)words)[2];
	const struct line *line = NULL;
	static struct request taped;

	for (size_t i = 0; (line = tape_line("ioctl", i)); i++) {
		read_request(line, &taped);
		if (is_question(taped.number, taped.argument.word) &&
		    taped.argument.word[0] == words[0] && taped.parameters[0] == question[0]) {
			question[2] = taped.parameters[2];
			words[7] = taped.argument.word[7];
			return 0;
		}
	}
	errno = EINVAL;
	return -1;
}

int ioctl(int fd, unsigned long request, ...)
{
	va_list arguments;

	va_start(arguments, request);
	void *argument = va_arg(arguments, void *);
	va_end(arguments);
	if (argument == &playing.argument && playing_error)
		errno = playing_error;
	if (argument == &playing.argument)
		return -!!playing_error;
	if (!is_question((uint32_t)request, argument))
		errx(1, "request %lx is not the program's, and does not only read", request);
	return answer(argument);
}
