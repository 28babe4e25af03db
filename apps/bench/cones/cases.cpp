#include "apps/bench/cones/cases.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <random>

#include "kernels/core/errors.hpp"
#include "kernels/core/random.hpp"

namespace warpsolve::bench::cones {
namespace {

using Sizes = std::vector<std::int64_t>;

// Many times any cache.
constexpr std::int64_t large_length = std::int64_t{1} << 26;
constexpr std::int64_t longest_mixed = 1000000;

/// As many cones in each octave of size, so that nearly all elements are in long cones.
Sizes mixed_by_count() {
  Sizes sizes{2, longest_mixed};
  for (std::int64_t length = 2 + longest_mixed; length < large_length; length += sizes.back()) {
    sizes.push_back(std::llround(2 * std::pow(longest_mixed / 2, detail::uniform_at(sizes.size(), 0, 0))));
  }
  return sizes;
}

/// As many elements in each octave of size, in random order, so that nearly all cones are short.
Sizes mixed_by_length() {
  Sizes sizes;
  const double octaves = std::floor(std::log2(longest_mixed));
  for (std::int64_t low = 2; low < longest_mixed; low *= 2) {
    for (std::int64_t length = 0; length < large_length / octaves; length += sizes.back()) {
      const auto extra = static_cast<std::int64_t>(low * detail::uniform_at(sizes.size(), 0, 0));
      sizes.push_back(std::min(low + extra, longest_mixed));
    }
  }
  std::shuffle(sizes.begin(), sizes.end(), std::mt19937_64(1));
  return sizes;
}

std::function<Sizes()> find_sizes(const std::string& name) {
  if (name == "small") return [] { return Sizes(32768, 4); };
  if (name == "mix") return mixed_by_count;
  if (name == "mix-short") return mixed_by_length;
  std::int64_t size = 0;
  const char* end = name.data() + name.size();
  if (std::from_chars(name.data(), end, size).ptr != end || size < 1 || size > large_length) {
    detail::refuse("'{}' is not small, mix, mix-short or a cone size up to {}", name, large_length);
  }
  return [size] { return Sizes(large_length / size, size); };
}

}  // namespace

std::vector<Case> find_cases(const std::vector<std::string>& names) {
  const std::vector<std::string> standard{"small", "4", "3", "64", "4096", "mix", "mix-short", "4-float"};
  std::vector<Case> cases;
  for (const std::string& name : names.empty() ? standard : names) {
    const bool single = name.ends_with("-float");
    cases.push_back({name, find_sizes(single ? name.substr(0, name.rfind('-')) : name), single});
  }
  return cases;
}

template <class T>
std::vector<T> interior_point(std::span<const std::int64_t> starts, int seed) {
  std::vector<T> x(starts.back());
  for (std::size_t cone = 0; cone + 1 < starts.size(); ++cone) {
    double square = 0;
    for (std::int64_t i = starts[cone] + 1; i < starts[cone + 1]; ++i) {
      x[i] = static_cast<T>((detail::uniform_at(i, 1, seed) - 0.5) / 0.3);
      square += static_cast<double>(x[i]) * x[i];
    }
    x[starts[cone]] = static_cast<T>((square > 0 ? std::sqrt(square) : 1) *
                                     (1.1 + 0.9 * detail::uniform_at(cone, 2, seed)));
  }
  return x;
}

template std::vector<float> interior_point(std::span<const std::int64_t>, int);
template std::vector<double> interior_point(std::span<const std::int64_t>, int);

}  // namespace warpsolve::bench::cones
