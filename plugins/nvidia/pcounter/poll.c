/* The grid of all signals, from the registers that show their present values. */
#include "bus.h"
#include "registers.h"
#include "subcommands.h"

#include <stdio.h>

#define POLLS 100U
#define ROW 16U

static void poll_domain(const struct board *board, uint32_t domain)
{
	uint32_t times_set[SIGNALS] = {0};

	for (uint32_t i = 0; i < POLLS; i++) {
		for (uint32_t word = 0; word < SIGNALS / 32; word++) {
			const uint32_t bits = bus_read(board->registers, SIG_STATUS(domain, word));

			for (uint32_t bit = 0; bit < 32; bit++)
				times_set[32 * word + bit] += bits >> bit & 1;
		}
	}
	printf("\ndomain %u\n    ", domain);
	for (uint32_t column = 0; column < ROW; column++)
		printf("%4x", column);
	for (uint32_t number = 0; number < SIGNALS; number++) {
		if (number % ROW == 0)
			printf("\n0x%02x", number);
		if (times_set[number])
			printf("%4u", times_set[number]);
		else
			fputs("   .", stdout);
	}
	putchar('\n');
}

int poll_signals(const struct board *board)
{
	printf("%s at %s: how often each signal was set in %u polls; . is never\n",
	       board->chipset->name, board->address, POLLS);
	for (uint32_t domain = 0; domain < board->chipset->domains; domain++)
		poll_domain(board, domain);
	return 0;
}
