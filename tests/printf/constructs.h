#pragma once

static inline void from_header(int x)
{
	printf("header %d\n", x);
}
