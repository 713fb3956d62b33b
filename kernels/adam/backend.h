// What the launcher needs from a kind of device.
#pragma once

#include <ATen/core/Tensor.h>

#include "job.h"

namespace opbuilder::adam {

struct Backend {
  // Updates jobs whose memory does not overlap, and counts the step.
  void (*update)(at::Device, c10::ArrayRef<Job>, c10::ArrayRef<Settings<double>>);
  // The 2-norm of the gradients divided by the scale, which may be null, as a float64 scalar.
  at::Tensor (*norm)(at::Device, c10::ArrayRef<Gradient>, const float* grad_scale);
};

// Throws if OPBUILDER_CPU_ISA cannot be obeyed.
Backend cpu_backend();
Backend cuda_backend();

}  // namespace opbuilder::adam
