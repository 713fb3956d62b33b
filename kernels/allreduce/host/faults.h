// The words for what can go wrong between ranks.
#pragma once

#include <exception>
#include <string>
#include <vector>

#include "call.h"

namespace opbuilder::allreduce {

std::string disagreement(int rank, const Call& call, int other_rank, const Call& other_call);
std::string silence(const std::vector<int>& ranks, double seconds);
std::string death(int rank);
// Never empty.
std::string first_line(const std::exception& error);

}  // namespace opbuilder::allreduce
