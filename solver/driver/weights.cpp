#include "solver/driver/weights.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace warpsolve::detail {

LoadedWeights RowWeights::load(const Weights& weights) {
  if (!weights) return {};
  if (weights.is_sirt()) {
    load_sirt();
  } else {
    load_given(*weights.array());
  }
  return loaded_;
}

void RowWeights::load_sirt() {
  if (held_ == Held::sirt) return;
  Matrix& matrix = engine_.matrix();
  if (matrix.facts().matrix_free) {
    refuse(
        "sirt weights need the matrix's entries, which an operator does not give: pass the weights as an "
        "array");
  }
  Allocator& memory = engine_.context().allocator();
  const auto sums = memory.uninitialised<double>(matrix.facts().rows);
  matrix.row_sums(std::ldexp(1.0, -matrix_exponent_), sums.data());
  std::vector<double> values = memory.download(sums.data(), sums.size());
  for (double& value : values) value = value > 0 ? std::min(1 / value, largest_real<double>) : 0;
  upload(std::move(values), -matrix_exponent_);
  held_ = Held::sirt;
}

void RowWeights::load_given(const TypedArray& array) {
  incoming_.read(engine_, precision_, array, "the array of weights", true);
  const bool unchanged = held_ == Held::given && incoming_.bytes() == given_.bytes();
  if (engine_.context().ranks().largest(unchanged ? 0 : 1) == 0) return;
  std::vector<double> values(array.size);
  for (std::int64_t i = 0; i < std::ssize(values); ++i) {
    values[i] = incoming_[i];
    if (values[i] < 0 || !std::isfinite(values[i]))
      refuse("weights[{}] is {}; a weight must be finite and not negative", i, values[i]);
  }
  upload(std::move(values), 0);
  given_ = incoming_;
  held_ = Held::given;
}

/// The true weights are these times 2^exponent.
void RowWeights::upload(std::vector<double> weights, int exponent) {
  held_ = Held::none;
  const double largest = engine_.context().ranks().largest(std::accumulate(
      weights.begin(), weights.end(), 0.0, [](double a, double b) { return std::max(a, b); }));
  const int kept_exponent = largest > 0 ? (std::ilogb(largest) + exponent) / 2 : 0;
  // In two steps, since the whole factor may be beyond double's range.
  const int shift = exponent - 2 * kept_exponent;
  const double first = std::ldexp(1.0, shift / 2);
  const double second = std::ldexp(1.0, shift - shift / 2);
  for (double& weight : weights) weight = weight * first * second;
  Allocator& memory = engine_.context().allocator();
  if (precision_.single()) {
    const std::vector<float> narrow(weights.begin(), weights.end());
    fill(array_, narrow.data(), narrow.size() * sizeof(float), memory);
  } else {
    fill(array_, weights.data(), weights.size() * sizeof(double), memory);
  }
  loaded_ = {array_.data(), kept_exponent, next_revision()};
}

}  // namespace warpsolve::detail
