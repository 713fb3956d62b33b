#include "host/faults.h"

#include <cstdio>

namespace opbuilder::allreduce {
namespace {

// A call may come from a rank of another release, so its numbers are not trusted as indices.
const char* name_of(DType type) {
  return type == DType::kFloat32 ? "float32" : type == DType::kFloat16 ? "float16" : "bfloat16";
}

std::string describe(const Call& call) {
  const std::string count = std::to_string(call.count), width = std::to_string(call.width);
  const std::string elements = " on " + count + " " + name_of(call.type) + " elements";
  const std::string sum = elements + (call.width == 0 ? "" : " with AVG");
  const std::string bytes =
      " on " + count + " bytes" +
      (call.type == DType::kNone ? "" : std::string(" of ") + name_of(call.type));
  switch (call.op) {
    case Op::kLinear:
      return "linear_allreduce" + elements + " in rows of " + width;
    case Op::kNorm:
      return "allreduce_rmsnorm" + elements + " in rows of " + width;
    case Op::kClose:
      return "close";
    case Op::kReduceScatter:
      return "reduce_scatter" + sum;
    case Op::kAllGather:
      return "all_gather" + bytes;
    case Op::kBroadcast:
      return "broadcast" + bytes + " from rank " + width;
    case Op::kBarrier:
      return "barrier";
    default:
      return "all_reduce" + sum;
  }
}

std::string describe(int rank, const Call& call, bool with_refusals) {
  return "rank " + std::to_string(rank) + " called " + describe(call) +
         (with_refusals ? " after " + std::to_string(call.refusals) + " refused calls" : "");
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

std::string first_line(const std::exception& error) {
  const std::string text = error.what(), line = text.substr(0, text.find('\n'));
  return line.empty() ? "an error" : line;
}

}  // namespace opbuilder::allreduce
