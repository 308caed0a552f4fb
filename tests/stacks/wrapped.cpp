// Launches through templates, one of which is named like those of the C++ bindings.
extern "C" {
#include "../programs/rig.h"
}

namespace cl
{
template <typename Number> void launch(const rig &own)
{
	const size_t one = 1;

	clEnqueueNDRangeKernel(own.queue, own.tick, 1, nullptr, &one, nullptr, 0, nullptr, nullptr);
}
} // namespace cl

template <typename Number> void step(const rig &own)
{
	cl::launch<Number>(own);
}

int main()
{
	const rig own = rig_open(0);

	step<float>(own);
	step<int>(own);
	return clFinish(own.queue);
}
