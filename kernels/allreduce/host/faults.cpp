#include "host/faults.h"

#include <cstdio>

namespace opbuilder::allreduce {
namespace {

// A call may come from a rank of another release, so its numbers are not trusted as indices.
const char* name_of(DType type) {
  return type == DType::kFloat32 ? "float32" : type == DType::kFloat16 ? "float16" : "bfloat16";
}

std::string describe(int rank, const Call& call, bool with_refusals) {
  std::string text = "rank " + std::to_string(rank) + " called ";
  if (call.op == Op::kClose) return text + "close";
  text += call.op == Op::kLinear ? "linear_allreduce"
          : call.op == Op::kNorm ? "allreduce_rmsnorm"
                                 : "all_reduce";
  text += " on " + std::to_string(call.count) + " " + name_of(call.type) + " elements";
  if (call.op != Op::kAllReduce) text += " in rows of " + std::to_string(call.width);
  if (with_refusals) text += " after " + std::to_string(call.refusals) + " refused calls";
  return text;
}

}  // namespace

std::string disagreement(int rank, const Call& call, int other_rank, const Call& other_call) {
  const bool with_refusals = call.refusals != other_call.refusals;
  return "the ranks disagree: " + describe(rank, call, with_refusals) + ", but " +
         describe(other_rank, other_call, with_refusals);
}

std::string silence(const std::vector<int>& ranks, double seconds) {
  std::string text;
  for (const int rank : ranks) text += (text.empty() ? "rank " : ", rank ") + std::to_string(rank);
  char limit[32];
  std::snprintf(limit, sizeof limit, "%g", seconds);
  return text + " did not answer within " + limit + " s";
}

std::string death(int rank) {
  return "rank " + std::to_string(rank) + " is gone: its process ended";
}

}  // namespace opbuilder::allreduce
