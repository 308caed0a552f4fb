// Launches under the names that PyTorch's dispatcher and autograd engine give their functions.
extern "C" {
#include "../programs/rig.h"
}

static struct rig device;

static void launch()
{
	rig_launch(device.queue, device.tick, nullptr, nullptr);
}

// clang-format off
namespace at::_ops {
struct addmm { static void call() { launch(); } };
struct linear { static void call() { addmm::call(); launch(); } };
struct add__Tensor { static void call() { launch(); } };
struct sum_dim_IntList { static void call() { launch(); } };
} // namespace at::_ops

namespace torch::autograd {
namespace generated {
struct MaxPool2DWithIndicesBackward0 { static void apply() { at::_ops::addmm::call(); } };
} // namespace generated
struct Engine {
	static void evaluate_function()
	{
		generated::MaxPool2DWithIndicesBackward0::apply();
		at::_ops::add__Tensor::call();
	}
};
} // namespace torch::autograd
// clang-format on

int main()
{
	device = rig_open(0);
	launch();
	at::_ops::linear::call();
	at::_ops::add__Tensor::call();
	at::_ops::sum_dim_IntList::call();
	torch::autograd::Engine::evaluate_function();
	return clFinish(device.queue);
}
