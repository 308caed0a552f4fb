#include "unit.h"

int main(void)
{
	return test_clocks() + test_codec() + test_histogram() + test_merge() + test_values() != 0;
}
