// The products of cones that are timed, and points inside them.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace warpsolve::bench::cones {

struct Case {
  std::string name;
  std::function<std::vector<std::int64_t>()> sizes;
  bool single = false;
};

/// A number stands for cones of that size; no names, for the standard cases.
std::vector<Case> find_cases(const std::vector<std::string>& names);

/// Random tails, under heads from 1.1 to 2 times their norms. Different seeds give different points.
template <class T>
std::vector<T> interior_point(std::span<const std::int64_t> starts, int seed);

}  // namespace warpsolve::bench::cones
