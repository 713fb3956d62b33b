// The operators' gradient depends on whether the ranks' losses are one loss or are to be added,
// which only the model knows. So their backward raises.
#pragma once

#include <torch/library.h>

namespace opbuilder::allreduce {

// An operator's kernel for the Autograd key.
torch::CppFunction refuse_gradients();

}  // namespace opbuilder::allreduce
