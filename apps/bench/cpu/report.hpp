// The comparisons as a table or as JSON.
#pragma once

#include <string>
#include <vector>

#include "apps/bench/cpu/comparison.hpp"

namespace warpsolve::bench {

std::string table_heading();
std::string table_row(const Comparison& comparison);
/// Here and below, `comparisons` is not empty.
std::string table_footing(const std::vector<Comparison>& comparisons, const Conditions& conditions);
std::string to_json(const std::vector<Comparison>& comparisons, const Conditions& conditions);

}  // namespace warpsolve::bench
