// The operators name a communicator by a number, which graphs can hold.
#pragma once

#include <memory>

#include "communicator.h"

namespace opbuilder::allreduce {

// The number is never given again, and does not keep the communicator alive.
int64_t new_handle(const std::shared_ptr<Communicator>& communicator);

}  // namespace opbuilder::allreduce
